package query

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/topic"
)

// Outbox holds the messages of INSERTs, for its owner to append all together.
type Outbox struct {
	Messages []ingest.Message
	bytes    int
}

func (o *Outbox) add(m ingest.Message) {
	o.Messages, o.bytes = append(o.Messages, m), o.bytes+m.Bytes()
}

func (o *Outbox) full() bool { return o.bytes > ingest.MaxSendBytes }

// Deliver appends all that an outbox holds, or none of it, and leaves it empty.
func (e *Engine) Deliver(ctx context.Context, o *Outbox) error {
	err := e.config.Ingest.Send(ctx, o.Messages, nil)
	if *o = (Outbox{}); ingest.IsRefusal(err) {
		return refuse(ErrInvalid, "%v", err)
	}
	return err
}

// row is a result's current row, or some values.
type row interface {
	IsNull(column int) bool
	AppendText(dst []byte, column int) []byte
	AppendJSON(dst []byte, column int) []byte
}

// messageParts has the type of each column that is a part of a message, and not a field of its value.
var messageParts = map[string]string{
	"_partition": "INTEGER", "_offset": "BIGINT", "_timestamp": "TIMESTAMPTZ", "_key": "VARCHAR", "_value": "VARCHAR",
	"_key_bytes": "BLOB", "_value_bytes": "BLOB", "_headers": `STRUCT("key" VARCHAR, "value" BLOB)[]`,
}

// sink makes messages of rows.
type sink struct {
	engine  *Engine
	topic   *topic.Topic
	columns []duck.Column
	blobs   []blobType // of each column, if its BLOBs are to be base64
	nowMs   int64
	copies  bool // the rows are another topic's or a table's, which may have more partitions

	outbox *Outbox
	owned  bool // by the sink, which then delivers it
	rows   int64
	sent   int64
}

// newSink returns a sink into outbox, or for nil into the topic.
func (e *Engine) newSink(ctx context.Context, to *topic.Topic, columns []duck.Column, outbox *Outbox) (*sink, error) {
	s := &sink{engine: e, topic: to, columns: slices.Clone(columns), nowMs: time.Now().UnixMilli(), outbox: outbox}
	if s.owned = outbox == nil; s.owned {
		s.outbox = new(Outbox)
	}
	var field, whole string
	seen := map[string]bool{}
	for i, c := range columns {
		switch name := fold(c.Name); {
		case seen[name]:
			return nil, refuse(ErrInvalid, "two columns are named %s; a message has room for one", sqlName(c.Name))
		case messageParts[name] == "":
			field = c.Name
		case name == "_value" || name == "_value_bytes":
			whole = name
			fallthrough
		default:
			s.columns[i].Name = name
		}
		seen[fold(c.Name)] = true
	}
	s.copies = seen["_offset"]
	if field != "" && whole != "" {
		return nil, refuse(ErrInvalid, "%s is a message's whole value, so it cannot also have the field %s", whole, sqlName(field))
	}
	return s, s.findBlobs(ctx)
}

// findBlobs leaves BLOBs as escaped text, which casts back to them, unless a table would read them as base64.
func (s *sink) findBlobs(ctx context.Context) error {
	s.blobs = make([]blobType, len(s.columns))
	for i, c := range s.columns {
		if messageParts[c.Name] == "" {
			s.blobs[i] = blobTypeOf(c.Type)
		}
	}
	if !slices.ContainsFunc(s.blobs, func(t blobType) bool { return t != nil }) {
		return nil
	}
	keys, err := s.engine.config.Tables.BlobKeys(ctx, s.topic.ID)
	for i, c := range s.columns {
		if !slices.Contains(keys, c.Name) {
			s.blobs[i] = nil
		}
	}
	return err
}

func (s *sink) appendField(object []byte, r row, column int) []byte {
	object = append(duck.AppendJSONString(append(object, ','), []byte(s.columns[column].Name)), ':')
	if t := s.blobs[column]; t != nil {
		return t.appendBase64(object, r.AppendJSON(nil, column))
	}
	return r.AppendJSON(object, column)
}

func (s *sink) add(ctx context.Context, r row) error {
	s.rows++
	m := ingest.Message{Topic: s.topic, Partition: ingest.AnyPartition, Record: batch.Record{Timestamp: s.nowMs}}
	var object []byte
	for i, c := range s.columns {
		switch isMark := c.Name == "_extra" || c.Name == "_error"; {
		case messageParts[c.Name] == "" && (!isMark || !r.IsNull(i)):
			object = s.appendField(object, r, i)
		case r.IsNull(i):
		default:
			if err := s.setPart(&m, c, r.AppendText([]byte{}, i)); err != nil {
				return s.explain(refuse(ErrInvalid, "row %d: %s %v", s.rows, c.Name, err))
			}
		}
	}
	if object != nil {
		object = append(object, '}')
		object[0], m.Value = '{', object
	}
	switch s.outbox.add(m); {
	case !s.outbox.full():
		return nil
	case s.owned:
		return s.finish(ctx)
	default:
		return refuse(ErrMemory, "messages that are appended together may take %d MiB, and these take more", ingest.MaxSendBytes>>20)
	}
}

// finish appends what is waiting, unless the outbox is another's.
func (s *sink) finish(ctx context.Context) error {
	if !s.owned {
		return nil
	}
	if err := s.engine.Deliver(ctx, s.outbox); err != nil {
		return s.explain(err)
	}
	s.sent = s.rows
	return nil
}

func (s *sink) explain(err error) error {
	if s.sent > 0 {
		return fmt.Errorf("%w; the first %d rows were appended", err, s.sent)
	}
	return err
}

func (s *sink) setPart(m *ingest.Message, c duck.Column, text []byte) error {
	if c.Type == "BLOB" {
		text = duck.ParseBlob(text)
	}
	switch c.Name {
	case "_key", "_key_bytes":
		m.Key = text
	case "_value", "_value_bytes":
		m.Value = text
	case "_partition":
		index, err := strconv.ParseInt(string(text), 10, 32)
		if s.copies && index > 0 {
			index %= int64(m.Topic.Partitions)
		}
		if m.Partition = int32(index); err != nil || m.Partition != ingest.AnyPartition && !m.Topic.HasPartition(m.Partition) {
			return fmt.Errorf("is %.40s, and those of %s go from 0 to %d", text, m.Topic.Name, m.Topic.Partitions-1)
		}
	case "_timestamp":
		at, err := time.Parse(time.RFC3339Nano, string(text))
		if m.Timestamp = at.UnixMilli(); err != nil || m.Timestamp < 0 {
			return fmt.Errorf("must be a TIMESTAMPTZ from 1970 on, and %.40s is not", text)
		}
	case "_headers":
		return setHeaders(m, c, text)
	}
	return nil
}

// setHeaders takes them as a topic shows them, or as a map or a struct of text.
func setHeaders(m *ingest.Message, c duck.Column, text []byte) error {
	type header struct {
		Key   string
		Value *string
	}
	var list []header
	if json.Unmarshal(text, &list) != nil {
		var byName map[string]*string
		if json.Unmarshal(text, &byName) != nil {
			return fmt.Errorf("must be a MAP(VARCHAR, VARCHAR) or a %s", messageParts[c.Name])
		}
		for _, key := range slices.Sorted(maps.Keys(byName)) {
			list = append(list, header{key, byName[key]})
		}
	}
	for _, h := range list {
		added := batch.Header{Key: []byte(h.Key)}
		if h.Value != nil {
			if added.Value = []byte(*h.Value); strings.Contains(c.Type, "BLOB") {
				added.Value = duck.ParseBlob(added.Value)
			}
		}
		m.Headers = append(m.Headers, added)
	}
	return nil
}
