package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/cloudevent"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/wire"
)

const (
	maxPublishBytes  = 16 << 20
	maxPublishEvents = 100_000
	// A body of more than smallBodyBytes waits for a share of bodyBudgetBytes.
	smallBodyBytes, bodyBudgetBytes = 64 << 10, 4 * maxPublishBytes
)

// onTopic lets in those who may do something to the topic in the path.
func onTopic(op acl.Operation) rule {
	return func(a *api, r *http.Request) error {
		if err := anyUser(a, r); err != nil {
			return err
		}
		return a.Guard.Require(caller(r), op, topicResource(r.PathValue("topic")))
	}
}

var topicReaders, topicWriters = onTopic(acl.Read), onTopic(acl.Write)

// findPartition returns the topic in the path, and the partition that text names, or for "" ingest.AnyPartition.
func (a *api) findPartition(r *http.Request, text string) (*topic.Topic, int32, error) {
	name := r.PathValue("topic")
	t, err := a.Topics.Get(r.Context(), name)
	if errors.Is(err, topic.ErrUnknown) {
		return nil, 0, refuse(http.StatusNotFound, "there is no topic %.250q; `penstock topic create` makes one", name)
	} else if err != nil || text == "" {
		return t, ingest.AnyPartition, err
	}
	index, err := strconv.ParseUint(text, 10, 31)
	if err == nil && !t.HasPartition(int32(index)) && a.Topics.Refresh(r.Context()) == nil { // another broker may just have grown it
		if grown, err := a.Topics.GetByID(r.Context(), t.ID); err == nil {
			t = grown
		}
	}
	if err != nil || !t.HasPartition(int32(index)) {
		return nil, 0, refuse(http.StatusNotFound, "topic %s has no partition %.20q; they go from 0 to %d", name, text, t.Partitions-1)
	}
	return t, int32(index), nil
}

// A parser returns the records in a body.
type parser func(r *http.Request, body []byte, now time.Time) ([]batch.Record, error)

// publish appends all of a request's records or none.
func (a *api) publish(w http.ResponseWriter, r *http.Request, partition string, parse parser) ([]ingest.Message, error) {
	to, index, err := a.findPartition(r, partition)
	if err != nil {
		return nil, err
	}
	if size := r.ContentLength; size < 0 || size > smallBodyBytes && size <= maxPublishBytes {
		if size < 0 {
			size = maxPublishBytes / 4
		}
		if err := a.bodies.Acquire(r.Context(), size); err != nil {
			return nil, err
		}
		defer a.bodies.Release(size)
	}
	body, err := readBody(w, r, maxPublishBytes)
	if err != nil {
		return nil, err
	}
	records, err := parse(r, body, time.Now())
	switch {
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "%v", err)
	case len(records) == 0:
		return nil, refuse(http.StatusBadRequest, "the body has no events")
	case len(records) > maxPublishEvents:
		return nil, refuse(http.StatusRequestEntityTooLarge, "a request may have %d events", maxPublishEvents)
	}
	messages := make([]ingest.Message, len(records))
	for i, record := range records {
		messages[i] = ingest.Message{Topic: to, Partition: index, Record: record}
	}
	return messages, a.Ingest.Send(r.Context(), messages, nil)
}

// readBody returns all of a body, which is never nil.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, refuse(http.StatusUnsupportedMediaType, "a body cannot have a Content-Encoding")
	}
	var body []byte
	var err error
	switch size := r.ContentLength; {
	case size > limit:
		err = new(http.MaxBytesError)
	case size >= 0 && size <= smallBodyBytes:
		body = make([]byte, size)
		_, err = io.ReadFull(r.Body, body)
	default:
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is longer than %d bytes", limit)
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "read the body: %v", err)
	}
	return body, nil
}

func mediaType(r *http.Request) string {
	media, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// publishRecords serves POST /v1/topics/{topic}/records.
func (a *api) publishRecords(w http.ResponseWriter, r *http.Request) error {
	messages, err := a.publish(w, r, r.URL.Query().Get("partition"), parseRecords)
	if err != nil {
		return err
	}
	places := make([]wire.Place, len(messages))
	for i, m := range messages {
		places[i] = wire.Place{Partition: m.Partition, Offset: int64(m.Offset)}
	}
	reply(w, http.StatusCreated, object{"offsets": places})
	return nil
}

func parseRecords(r *http.Request, body []byte, now time.Time) ([]batch.Record, error) {
	switch media := mediaType(r); {
	case media == cloudevent.BatchContentType:
		return parseArray(body, func(event json.RawMessage) (batch.Record, error) { return cloudevent.Parse(event, now) })
	case media == cloudevent.ContentType:
		record, err := cloudevent.Parse(body, now)
		return []batch.Record{record}, err
	case r.Header.Get("Ce-Specversion") != "":
		record, err := binaryAttributes(r).Record(body, now)
		return []batch.Record{record}, err
	default:
		return parseLines(body, r.URL.Query().Get("key"), now)
	}
}

func parseArray[T any](body []byte, parse func(T) (batch.Record, error)) ([]batch.Record, error) {
	var items []T
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&items); err != nil || len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 || !utf8.Valid(body) {
		return nil, fmt.Errorf("the body must be one JSON array of events, in UTF-8: %w", cmp.Or(err, errors.New("it has something else")))
	}
	records := make([]batch.Record, len(items))
	for i, item := range items {
		var err error
		if records[i], err = parse(item); err != nil {
			return nil, fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	return records, nil
}

// binaryAttributes returns those of a CloudEvent whose data is the body.
func binaryAttributes(r *http.Request) cloudevent.Attributes {
	attributes := cloudevent.Attributes{}
	for header, values := range r.Header {
		if name, found := strings.CutPrefix(strings.ToLower(header), "ce-"); found {
			attributes[name] = values[0]
			if decoded, err := url.PathUnescape(values[0]); err == nil {
				attributes[name] = decoded
			}
		} else if name == "content-type" {
			attributes[cloudevent.TypeOfData] = values[0]
		}
	}
	return attributes
}

// parseLines makes a record of each line of JSON. Its key, unless keyField is empty, is that field of it.
func parseLines(body []byte, keyField string, now time.Time) (records []batch.Record, _ error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	lines := bytes.Lines(body)
	if json.Valid(body) { // one value, which may be spread over lines
		lines = slices.Values([][]byte{body})
	}
	number := 0
	for line := range lines {
		record := batch.Record{Timestamp: now.UnixMilli(), Value: bytes.TrimSpace(line)}
		if number++; len(record.Value) == 0 {
			continue
		} else if !json.Valid(line) || !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not JSON in UTF-8; POST /TOPIC/messages takes any bytes", number)
		}
		if keyField != "" {
			var fields map[string]json.RawMessage
			if _ = json.Unmarshal(line, &fields); fields[keyField] == nil || string(fields[keyField]) == "null" {
				return nil, fmt.Errorf("line %d has no field %.100q for its key", number, keyField)
			}
			record.Key = []byte(cloudevent.Text(fields[keyField]))
		}
		if records = append(records, record); len(records) > maxPublishEvents {
			break
		}
	}
	return records, nil
}
