package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/decode"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/follow"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/wire"
)

const (
	defaultReadLimit, maxReadLimit = 100, 10_000
	maxReadWait                    = time.Minute
	// tailBeat is how often a quiet tail shows that it is alive, and looks for new partitions.
	tailBeat = 5 * time.Second
)

// untilStop returns the request's context, which also ends when the broker begins to stop.
func (a *api) untilStop(r *http.Request) (context.Context, func()) {
	ctx, cancel := context.WithCancel(r.Context())
	unwatch := context.AfterFunc(a.stopping, cancel)
	return ctx, func() {
		unwatch()
		cancel()
	}
}

// stillAllowed checks again a request that has waited.
func (a *api) stillAllowed(r *http.Request) error {
	if !a.Guard.Current(caller(r), time.Now()) {
		return refuse(http.StatusUnauthorized, "the login has expired, or its password or key has changed")
	}
	return topicReaders(a, r)
}

// readRecords serves GET /v1/topics/{topic}/partitions/{partition}/records.
func (a *api) readRecords(w http.ResponseWriter, r *http.Request) error {
	asked := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(asked.Get("limit"), strconv.Itoa(defaultReadLimit)))
	if err != nil || limit < 1 || limit > maxReadLimit {
		return refuse(http.StatusBadRequest, "limit must be from 1 to %d", maxReadLimit)
	}
	wait, err := time.ParseDuration(cmp.Or(asked.Get("wait"), "0s"))
	if err != nil || wait < 0 || wait > maxReadWait {
		return refuse(http.StatusBadRequest, "wait must be a time such as 500ms or 30s, and at most %s", maxReadWait)
	}
	t, partition, err := a.findPartition(r, r.PathValue("partition"))
	if err != nil {
		return err
	}
	ctx, release := a.untilStop(r)
	defer release()
	cursor := follow.Cursor{Log: a.Ingest.Log, Topic: t.ID}
	if cursor.Next, err = follow.Seek(r.Context(), cursor.Log, t, cmp.Or(asked.Get("from"), "start"), partition); err != nil {
		return err
	}
	events, err := cursor.Read(ctx, limit, wait)
	if err = cmp.Or(err, a.stillAllowed(r)); err != nil {
		return err
	}
	answer := wire.Records{Records: make([]wire.Record, len(events)), Next: int64(cursor.Next[partition])}
	for i, e := range events {
		answer.Records[i] = a.describeEvent(r, e)
	}
	reply(w, http.StatusOK, answer)
	return nil
}

func (a *api) describeEvent(r *http.Request, e follow.Event) wire.Record {
	const lastMs = 253402300799999 // JSON's times end with the year 9999
	record := wire.Record{Place: wire.Place{Partition: e.Partition, Offset: int64(e.Offset)}}
	if e.Timestamp >= 0 && e.Timestamp <= lastMs {
		record.Timestamp = time.UnixMilli(e.Timestamp).UTC()
	}
	record.Key, record.KeyBase64 = textOrBytes(e.Key)
	record.Value, record.ValueBase64 = textOrBytes(e.Value)
	for _, h := range e.Headers {
		text, bytes := textOrBytes(h.Value)
		record.Headers = append(record.Headers, wire.Header{Key: string(h.Key), Value: text, ValueBase64: bytes})
	}
	if r.URL.Query().Get("decode") == "true" && decode.Framed(e.Value, e.Headers) {
		if decoded, err := a.Decoder.ValueJSON(r.Context(), e.Value, e.Headers); err == nil {
			record.Decoded = decoded
		} else if errors.Is(err, expand.ErrUndecodable) {
			record.DecodeError = err.Error()
		} else {
			record.DecodeError = a.Guard.Tell(caller(r), err).Error()
		}
	}
	return record
}

func textOrBytes(data []byte) (*string, []byte) {
	if data == nil || !utf8.Valid(data) {
		return nil, data
	}
	return new(string(data)), nil
}

// tail serves GET /v1/topics/{topic}/events, as server-sent events. The id of each is where all partitions go on from.
func (a *api) tail(w http.ResponseWriter, r *http.Request) error {
	t, only, err := a.findPartition(r, r.URL.Query().Get("partition"))
	if err != nil {
		return err
	}
	cursor := follow.Cursor{Log: a.Ingest.Log, Topic: t.ID}
	if cursor.Next, err = a.tailStart(r, t, only); err != nil {
		return err
	}
	ctx, release := a.untilStop(r)
	defer release()
	out := newStream(ctx, w, "text/event-stream")
	defer out.close()
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	for text := appendEventID(nil, cursor.Next); out.send(text) == nil && ctx.Err() == nil; {
		if text, err = a.tailMore(ctx, r, &cursor, only, text[:0]); err != nil && ctx.Err() == nil {
			_, told := a.tell(r, err)
			_ = out.send(append(appendErrorLine([]byte("event: failure\ndata: "), told), '\n')) // there is nobody left to tell
			break
		}
	}
	return nil
}

func (a *api) tailStart(r *http.Request, t *topic.Topic, only int32) (follow.Offsets, error) {
	var partitions []int32
	if only != ingest.AnyPartition {
		partitions = []int32{only}
	}
	id := r.Header.Get("Last-Event-ID")
	if id == "" {
		return follow.Seek(r.Context(), a.Ingest.Log, t, cmp.Or(r.URL.Query().Get("from"), "end"), partitions...)
	}
	next, err := follow.Seek(r.Context(), a.Ingest.Log, t, "start", partitions...) // for those added since
	if err != nil {
		return nil, err
	}
	for item := range strings.SplitSeq(id, ",") {
		var partition int32
		var offset log.Offset
		if _, err := fmt.Sscanf(item, "%d:%d", &partition, &offset); err != nil || offset < 0 || !t.HasPartition(partition) {
			return nil, refuse(http.StatusBadRequest, "Last-Event-ID is not an id from this topic's events")
		} else if _, wanted := next[partition]; wanted {
			next[partition] = offset
		}
	}
	bounds, err := log.ReadBounds(r.Context(), a.Catalog, t)
	for partition, offset := range next {
		if err == nil && offset > bounds[partition].End {
			err = fmt.Errorf("%w: Last-Event-ID is past the end of partition %d", log.ErrOffsetOutOfRange, partition)
		}
	}
	if err != nil {
		return nil, err
	}
	return next, nil
}

// tailMore appends the next events, or else the cursor's place, which keeps the connection alive.
func (a *api) tailMore(ctx context.Context, r *http.Request, cursor *follow.Cursor, only int32, text []byte) ([]byte, error) {
	t, err := a.Topics.GetByID(ctx, cursor.Topic)
	if err != nil {
		return nil, err
	}
	for added := int32(len(cursor.Next)); only == ingest.AnyPartition && added < t.Partitions; added++ {
		cursor.Next[added] = 0
	}
	reached := maps.Clone(cursor.Next)
	events, err := cursor.Read(ctx, defaultReadLimit, tailBeat)
	if err = cmp.Or(err, a.stillAllowed(r)); err != nil || len(events) == 0 {
		return appendEventID(text, cursor.Next), err
	}
	for _, e := range events {
		encoded, err := json.Marshal(a.describeEvent(r, e))
		if err != nil {
			return nil, err
		}
		reached[e.Partition] = e.Offset + 1
		text = appendEventID(fmt.Appendf(text, "data: %s\n", encoded), reached)
	}
	return text, nil
}

// appendEventID ends an event.
func appendEventID(text []byte, next follow.Offsets) []byte {
	text = append(text, "id: "...)
	for i, partition := range slices.Sorted(maps.Keys(next)) {
		text = strconv.AppendInt(append(strconv.AppendInt(separate(text, i), int64(partition), 10), ':'), int64(next[partition]), 10)
	}
	return append(text, "\n\n"...)
}
