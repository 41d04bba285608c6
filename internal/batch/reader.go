package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
)

// Limits on what a compressed batch may inflate to. It is read as a stream,
// with one record in memory at a time.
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
		r := openReader(b)
		defer r.close()
		base, first := b.BaseOffset(), b.firstTimestamp()
		for r.next() {
			r.record.Offset += base
			r.record.Timestamp += first
			if b.LogAppendTime() {
				r.record.Timestamp = b.MaxTimestamp()
			}
			if !yield(&r.record, nil) {
				return
			}
		}
		if r.err != nil {
			yield(nil, r.err)
		}
	}
}

// reader walks a batch's records, with offsets and timestamps as deltas.
type reader struct {
	record Record
	err    error

	unread   []byte
	source   io.Reader // what inflates into window; nil when unread is all there is
	window   []byte
	inflated int64
	inflater inflater
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func openReader(b Batch) *reader {
	r := readers.Get().(*reader)
	r.err, r.source, r.unread, r.inflated = nil, nil, nil, 0
	if b.Codec() == None {
		r.unread = b[HeaderBytes:]
	} else {
		r.source, r.err = r.inflater.open(b.Codec(), b[HeaderBytes:])
	}
	return r
}

func (r *reader) close() {
	r.record = Record{Headers: r.record.Headers[:0]}
	r.unread, r.source = nil, nil
	if len(r.window) > maxKeptBytes {
		r.window = nil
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
	size, n := binary.Varint(r.unread)
	if n <= 0 || n > binary.MaxVarintLen32 || size <= 0 {
		return r.fail(fmt.Errorf("%w: a record has no valid length", ErrInvalid))
	}
	r.unread = r.unread[n:]
	if size > int64(len(r.unread)) {
		if r.source != nil && size > MaxInflatedRecordBytes {
			return r.fail(fmt.Errorf("%w: a record inflates to %d bytes, over the limit of %d", ErrTooLarge, size, MaxInflatedRecordBytes))
		}
		if r.fill(int(size)); size > int64(len(r.unread)) {
			return r.fail(fmt.Errorf("%w: a record claims %d bytes and has %d", ErrInvalid, size, len(r.unread)))
		}
	}
	if err := r.record.parse(r.unread[:size]); err != nil {
		return r.fail(err)
	}
	r.unread = r.unread[size:]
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
	have := copy(r.window, r.unread)
	for have < want && r.source != nil && r.err == nil {
		if have == len(r.window) {
			grown := make([]byte, max(firstWindowBytes, min(want, 4*have)))
			copy(grown, r.window)
			r.window = grown
		}
		n, err := r.source.Read(r.window[have:])
		have += n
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
	r.unread = r.window[:have]
}
