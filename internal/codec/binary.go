package codec

import (
	"encoding/binary"
	"fmt"
)

// Writer is a binary value under construction.
type Writer []byte

// NewWriter starts a value with room for about sizeHint bytes.
func NewWriter(format Format, sizeHint int) Writer {
	return append(make([]byte, 0, 1+sizeHint), byte(format))
}

// Uint appends v as a varint.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends v as a zigzag varint.
func (w *Writer) Int(v int64) { *w = binary.AppendVarint(*w, v) }

// Bool appends one byte.
func (w *Writer) Bool(v bool) {
	if v {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Count appends the length of a list.
func (w *Writer) Count(n int) { w.Uint(uint64(n)) }

// Fixed32 appends v in four bytes, which suits checksums.
func (w *Writer) Fixed32(v uint32) { *w = binary.BigEndian.AppendUint32(*w, v) }

// Reader decodes a Writer's value. After the first fault every call returns
// zero, so a decoder asks for the error once, from Close.
type Reader struct {
	rest []byte
	err  error
}

// NewReader opens a value of any format up to newest.
func NewReader(data []byte, newest Format) *Reader {
	if len(data) == 0 {
		return &Reader{err: fmt.Errorf("%w: it is empty", ErrDamaged)}
	}
	if err := Format(data[0]).Check(newest); err != nil {
		return &Reader{err: err}
	}
	return &Reader{rest: data[1:]}
}

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.cutShort()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads a zigzag varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Bool reads one byte.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Count reads the length of a list, which is safe to allocate for.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.cutShort()
		return 0
	}
	return int(n)
}

// Fixed32 reads four bytes.
func (r *Reader) Fixed32() uint32 {
	if len(r.rest) < 4 {
		r.cutShort()
		return 0
	}
	v := binary.BigEndian.Uint32(r.rest)
	r.rest = r.rest[4:]
	return v
}

// Close reports the first fault, or bytes that nothing read.
func (r *Reader) Close() error {
	if r.err == nil && len(r.rest) > 0 {
		return fmt.Errorf("%w: %d bytes follow its end", ErrDamaged, len(r.rest))
	}
	return r.err
}

func (r *Reader) cutShort() {
	r.rest = nil
	if r.err == nil {
		r.err = fmt.Errorf("%w: it ends early", ErrDamaged)
	}
}
