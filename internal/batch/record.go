package batch

import (
	"encoding/binary"
	"fmt"
)

// Record is one message.
type Record struct {
	Offset     Offset
	Timestamp  int64  // in milliseconds
	Key, Value []byte // nil is null
	Headers    []Header
}

// Header is a record's named value.
type Header struct {
	Key, Value []byte
}

// MaxHeaders bounds one record's headers. Each takes two bytes in a batch, and
// 48 once read.
const MaxHeaders = 1 << 19

var errFields = fmt.Errorf("%w: a record's fields do not add up to its length", ErrInvalid)

// parse fills in r from exactly one record's bytes after its length, with the
// offset and the timestamp as deltas.
func (r *Record) parse(data []byte) error {
	if r.parseUsual(data) {
		return nil
	}
	return r.parseAny(data)
}

func (r *Record) parseAny(data []byte) error {
	f := fields{data: data, at: 1} // past the unused attributes
	r.Timestamp = f.varint(binary.MaxVarintLen64)
	r.Offset = Offset(f.varint(binary.MaxVarintLen32))
	r.Key = f.bytes()
	r.Value = f.bytes()
	r.Headers = r.Headers[:0]
	headers := f.varint(binary.MaxVarintLen32)
	if headers > MaxHeaders && headers <= int64(len(data)) {
		return fmt.Errorf("%w: a record has %d headers, over the limit of %d", ErrTooLarge, headers, MaxHeaders)
	}
	for range min(headers, MaxHeaders) {
		h := Header{Key: f.bytes(), Value: f.bytes()}
		if h.Key == nil || f.at > len(data) {
			return errFields
		}
		r.Headers = append(r.Headers, h)
	}
	if headers != int64(len(r.Headers)) || f.at != len(data) {
		return errFields
	}
	return nil
}

// parseUsual is parse, without a call, for a sound record that has short numbers and no headers. It reports whether this is one.
func (r *Record) parseUsual(data []byte) bool {
	timestamp, a := shortVarint(data, 1)
	offset, b := shortVarint(data, 1+a)
	keyBytes, c := shortVarint(data, 1+a+b)
	keyAt := 1 + a + b + c
	keyEnd := keyAt + int(max(keyBytes, 0))
	valueBytes, d := shortVarint(data, keyEnd)
	end := len(data) - 1
	if a*b*c*d == 0 || keyBytes < -1 || valueBytes < 0 || keyEnd+d+int(valueBytes) != end || data[end] != 0 {
		return false
	}
	r.Timestamp, r.Offset, r.Key, r.Value, r.Headers = timestamp, Offset(offset), nil, data[keyEnd+d:end:end], r.Headers[:0]
	if keyBytes >= 0 {
		r.Key = data[keyAt:keyEnd:keyEnd]
	}
	return true
}

// fields walks a record. A fault moves it past the end, where it stays.
type fields struct {
	data []byte
	at   int
}

// varint reads a number of up to maxBytes. A longer one would stop the Java consumer.
func (f *fields) varint(maxBytes int) int64 {
	if v, n := shortVarint(f.data, f.at); n > 0 {
		f.at += n
		return v
	}
	return f.longVarint(maxBytes)
}

// shortVarint reads a number of one or two bytes, as nearly all are. For any other, its length is 0.
func shortVarint(data []byte, at int) (v int64, length int) {
	if at+1 >= len(data) || data[at]&data[at+1] >= 0x80 {
		return 0, 0
	}
	if v, length = int64(data[at]), 1; v >= 0x80 {
		v, length = v&0x7f|int64(data[at+1])<<7, 2
	}
	return v>>1 ^ -(v & 1), length
}

func (f *fields) longVarint(maxBytes int) int64 {
	if f.at < len(f.data) {
		if v, n := binary.Varint(f.data[f.at:]); n > 0 && n <= maxBytes {
			f.at += n
			return v
		}
	}
	f.at = len(f.data) + 1
	return 0
}

func (f *fields) bytes() []byte {
	n := f.varint(binary.MaxVarintLen32)
	if n == -1 {
		return nil
	}
	if n < 0 || n > int64(len(f.data)-f.at) {
		f.at = len(f.data) + 1
		return nil
	}
	start := f.at
	f.at += int(n)
	return f.data[start:f.at:f.at]
}
