package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/penstock-io/penstock/internal/buffer"
)

// Limits on what a compressed batch may inflate to. It is read as a stream,
// one record at a time. A record may also be as large as its topic lets a batch be.
const (
	MaxInflatedRecordBytes = 128 << 20
	MaxInflatedBytes       = 2 << 30
)

const (
	firstWindowBytes = 128 << 10
	maxKeptBytes     = 4 << 20 // a pooled reader drops memory that grew past this
	maxKeptHeaders   = 1 << 10
)

// Records yields the batch's records in order, with their own offsets and
// timestamps. A record is valid until the next one.
func (b Batch) Records() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		r := openReader(b, MaxInflatedBytes)
		defer r.close()
		for r.next() {
			if b.place(&r.record); !yield(&r.record, nil) {
				return
			}
		}
		if r.err != nil {
			yield(nil, r.err)
		}
	}
}

// place turns a record's deltas into its own offset and timestamp.
func (b Batch) place(r *Record) {
	r.Offset += b.BaseOffset()
	if r.Timestamp += b.firstTimestamp(); b.LogAppendTime() {
		r.Timestamp = b.MaxTimestamp()
	}
}

// reader walks a batch's records, with offsets and timestamps as deltas.
type reader struct {
	record Record
	raw    []byte // the record's bytes after its length
	err    error

	unread         []byte
	source         io.Reader // what inflates into window; nil when unread is all there is
	window         buffer.Growing
	maxRecordBytes int
	inflated       int64
	inflater       inflater
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func openReader(b Batch, maxRecordBytes int) *reader {
	r := readers.Get().(*reader)
	r.err, r.source, r.unread, r.inflated, r.maxRecordBytes = nil, nil, nil, 0, maxRecordBytes
	if b.Codec() == None {
		r.unread = b[HeaderBytes:]
	} else {
		r.source, r.err = r.inflater.open(b.Codec(), b[HeaderBytes:], maxRecordBytes)
	}
	return r
}

func (r *reader) close() {
	r.record = Record{Headers: r.record.Headers[:0]}
	r.raw, r.unread, r.source = nil, nil, nil
	if cap(r.window.Bytes) > maxKeptBytes {
		r.window.Release()
	}
	if cap(r.record.Headers) > maxKeptHeaders {
		r.record.Headers = nil
	}
	r.inflater.close()
	readers.Put(r)
}

// next moves to the next record, and reports false at the end or on an error.
func (r *reader) next() bool {
	if len(r.unread) < binary.MaxVarintLen32 {
		r.fill(binary.MaxVarintLen32)
	}
	if r.err != nil || len(r.unread) == 0 {
		return false
	}
	size, n := shortVarint(r.unread, 0)
	if n == 0 {
		size, n = binary.Varint(r.unread)
	}
	if n <= 0 || n > binary.MaxVarintLen32 || size <= 0 {
		return r.fail(fmt.Errorf("%w: a record has no valid length", ErrInvalid))
	}
	r.unread = r.unread[n:]
	if size > int64(len(r.unread)) {
		if r.source != nil && size > int64(r.maxRecordBytes) {
			return r.fail(fmt.Errorf("%w: a record inflates to %d bytes, over the limit of %d", ErrTooLarge, size, r.maxRecordBytes))
		}
		if r.fill(int(size)); size > int64(len(r.unread)) {
			return r.fail(fmt.Errorf("%w: a record claims %d bytes and has %d", ErrInvalid, size, len(r.unread)))
		}
	}
	r.raw, r.unread = r.unread[:size], r.unread[size:]
	if err := r.record.parse(r.raw); err != nil {
		return r.fail(err)
	}
	return true
}

func (r *reader) fail(err error) bool {
	if r.err == nil {
		r.err = err
	}
	return false
}

// fill inflates until want bytes are unread or the source ends. The window
// grows only as bytes really arrive.
func (r *reader) fill(want int) {
	if r.source == nil || r.err != nil {
		return
	}
	w := &r.window
	w.Bytes = append(w.Bytes[:0], r.unread...)
	for have := len(w.Bytes); have < want && r.source != nil && r.err == nil; have = len(w.Bytes) {
		if have == cap(w.Bytes) {
			if r.err = w.Grow(max(firstWindowBytes, min(want, 4*have))); r.err != nil {
				break
			}
		}
		n, err := r.source.Read(w.Bytes[have:min(cap(w.Bytes), have+PieceBytes)])
		w.Bytes = w.Bytes[:have+n]
		switch r.inflated += int64(n); {
		case r.inflated > MaxInflatedBytes:
			r.err = fmt.Errorf("%w: it inflates past the limit of %d bytes", ErrTooLarge, MaxInflatedBytes)
		case err == io.EOF: // a wrapped EOF is a stream cut short
			r.source = nil
		case errors.Is(err, ErrTooLarge):
			r.err = err
		case err != nil:
			r.err = fmt.Errorf("%w: its records do not decompress: %w", ErrInvalid, err)
		}
	}
	r.unread = w.Bytes
}
