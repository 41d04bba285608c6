package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	maxImportBatches = 1 << 16
	maxSkipOffset    = maxImportBatches * batch.MaxHoleOffsets
	// A body holds memory that producers wait for, so it may not trickle in.
	importPatience          = 30 * time.Second
	minImportBytesPerSecond = 256 << 10
)

type importBody struct {
	End batch.Offset `json:"end"`
}

// importBatches serves POST /v1/import/{topic}/{partition}. The body is record batches
// that keep their offsets. The reply says where those that were appended end, which may be before the last.
func (a *api) importBatches(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	to, err := a.importTarget(ctx, r.PathValue("topic"), r.PathValue("partition"))
	if err != nil {
		return importError(err)
	}
	frame, err := a.readFrame(w, r)
	if err != nil {
		return importError(err)
	}
	writes, err := a.exactWrites(ctx, to, frame.Bytes())
	if err != nil {
		frame.Release()
		return importError(err)
	}
	end, err := a.appendExact(ctx, frame, writes)
	if err == nil {
		a.Guard.Changed(caller(r), "imported records", "topic", to.Topic.Name, "partition", to.Partition, "end", end)
		reply(w, http.StatusOK, importBody{end})
	}
	return importError(err)
}

// importSkip serves POST /v1/import/{topic}/{partition}/skip?to=OFFSET, which moves an empty partition's
// start and end. It covers the offsets with holes, since a table reads on from where the partition ended.
func (a *api) importSkip(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	offset, err := strconv.ParseInt(r.URL.Query().Get("to"), 10, 64)
	if err != nil || offset > maxSkipOffset {
		return refuse(http.StatusBadRequest, "to must be an offset up to %d", int64(maxSkipOffset))
	}
	to, err := a.importTarget(ctx, r.PathValue("topic"), r.PathValue("partition"))
	if err == nil {
		err = a.skip(ctx, to, batch.Offset(offset))
	}
	if err == nil {
		a.Guard.Changed(caller(r), "moved a partition's start", "topic", to.Topic.Name, "partition", to.Partition, "offset", offset)
		reply(w, http.StatusOK, importBody{batch.Offset(offset)})
	}
	return importError(err)
}

func (a *api) skip(ctx context.Context, to log.Write, offset batch.Offset) error {
	p := log.Partition{Topic: to.Topic.ID, Index: to.Partition}
	bounds, err := a.Ingest.Log.Bounds(ctx, p)
	if err != nil {
		return err
	} else if bounds.Start != bounds.End || offset <= bounds.End {
		return refuse(http.StatusConflict, "only an empty partition can skip, and only ahead; this one runs from %d to %d", bounds.Start, bounds.End)
	}
	var writes []log.Write
	for _, to.Batch = range batch.Holes(bounds.End, offset) {
		writes = append(writes, to)
	}
	frame, err := a.Ingest.Log.FrameOf(ctx, writes)
	if err != nil {
		return err
	}
	if end, err := a.appendExact(ctx, frame, writes); end != offset {
		return cmp.Or(err, writes[len(writes)-1].Err)
	}
	_, err = a.Ingest.Log.DeleteRecords(ctx, p, offset)
	return err
}

// appendExact returns where the writes before the first failure end, or that failure if there are none.
func (a *api) appendExact(ctx context.Context, frame *log.Frame, writes []log.Write) (batch.Offset, error) {
	ends := make([]batch.Offset, len(writes))
	for i := range writes {
		ends[i] = writes[i].Batch.EndOffset()
	}
	<-a.Ingest.NewStream().Submit(ctx, frame, writes, time.Now()).Done()
	appended := 0
	for appended < len(writes) && writes[appended].Err == nil {
		appended++
	}
	if appended == 0 {
		return 0, writes[0].Err
	}
	return ends[appended-1], nil
}

// importTarget returns a write that lacks only its batch.
func (a *api) importTarget(ctx context.Context, name, partition string) (log.Write, error) {
	index, err := strconv.ParseInt(partition, 10, 32)
	if err != nil {
		return log.Write{}, refuse(http.StatusBadRequest, "%.20q is not a partition's number", partition)
	}
	if err := a.Topics.Refresh(ctx); err != nil { // another broker may just have grown it
		return log.Write{}, err
	}
	t, err := a.Topics.Get(ctx, name)
	if err == nil && !t.HasPartition(int32(index)) {
		err = fmt.Errorf("%w: %s has no partition %d", topic.ErrUnknown, name, index)
	}
	return log.Write{Topic: t, Partition: int32(index), Exact: true}, err
}

func (a *api) readFrame(w http.ResponseWriter, r *http.Request) (*log.Frame, error) {
	if r.ContentLength <= 0 {
		return nil, refuse(http.StatusBadRequest, "the body must be record batches, with a Content-Length")
	} else if r.ContentLength > batch.MaxBytes {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body has %d bytes and the limit is %d", r.ContentLength, batch.MaxBytes)
	}
	frame, err := a.Ingest.Log.NewFrame(r.Context(), int(r.ContentLength))
	if err != nil {
		return nil, err
	}
	control := http.NewResponseController(w) // without deadlines only in tests of the handler alone
	_ = control.SetReadDeadline(time.Now().Add(importPatience + time.Duration(r.ContentLength/minImportBytesPerSecond)*time.Second))
	if _, err := io.ReadFull(r.Body, frame.Bytes()); err != nil {
		frame.Release()
		return nil, refuse(http.StatusBadRequest, "read the body: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return frame, nil
}

// exactWrites cuts a body into writes of which none can succeed after one that fails.
func (a *api) exactWrites(ctx context.Context, to log.Write, body []byte) (writes []log.Write, err error) {
	for len(body) > 0 && len(writes) < maxImportBatches {
		if to.Batch, body, err = batch.Cut(body); err != nil {
			return nil, err
		}
		base := to.Batch.BaseOffset()
		switch {
		case base < 0 || to.Batch.EndOffset() <= base:
			return nil, fmt.Errorf("%w: it spans %d offsets from %d", batch.ErrInvalid, to.Batch.Span(), base)
		case len(writes) > 0 && base != writes[len(writes)-1].Batch.EndOffset():
			return nil, fmt.Errorf("%w: the one at %d does not begin where the one before it ends", batch.ErrInvalid, base)
		case to.Batch.Origin().Idempotent():
			return nil, fmt.Errorf("%w: the one at %d names a producer, which imported batches may not", batch.ErrInvalid, base)
		}
		writes = append(writes, to)
	}
	bounds, err := a.Ingest.Log.Bounds(ctx, log.Partition{Topic: to.Topic.ID, Index: to.Partition})
	if err != nil {
		return nil, err
	} else if base := writes[0].Batch.BaseOffset(); base != bounds.End {
		return nil, refuse(http.StatusConflict, "a batch belongs at %d, and the partition ends at %d", base, bounds.End)
	} else if bounds.Bytes == 0 {
		return writes[:1], nil // the log would let an empty partition skip past a batch that is refused
	}
	return writes, nil
}

func importError(err error) error {
	switch {
	case errors.Is(err, topic.ErrUnknown):
		return refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, log.ErrOffsetOutOfRange):
		return refuse(http.StatusConflict, "%v", err)
	case errors.Is(err, batch.ErrCorrupt), errors.Is(err, batch.ErrInvalid), errors.Is(err, batch.ErrTooLarge):
		return refuse(http.StatusBadRequest, "%v", err)
	case errors.Is(err, log.ErrStorage), errors.Is(err, log.ErrClosed):
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return err
}
