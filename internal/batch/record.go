package batch

import "encoding/binary"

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

// parse fills in r from a record's bytes after its length, with the offset
// and the timestamp as deltas. It reports whether they are exactly one record.
func (r *Record) parse(data []byte) bool {
	f := fields{data: data, at: 1} // past the unused attributes
	r.Timestamp = f.varint()
	r.Offset = Offset(f.varint())
	r.Key = f.bytes()
	r.Value = f.bytes()
	r.Headers = r.Headers[:0]
	headers := f.varint()
	for range headers {
		h := Header{Key: f.bytes(), Value: f.bytes()}
		if h.Key == nil || f.at > len(data) {
			return false
		}
		r.Headers = append(r.Headers, h)
	}
	return headers >= 0 && f.at == len(data)
}

// fields walks a record. A fault moves it past the end, where it stays.
type fields struct {
	data []byte
	at   int
}

func (f *fields) varint() int64 {
	if f.at < len(f.data) && f.data[f.at] < 0x80 {
		b := int64(f.data[f.at])
		f.at++
		return b>>1 ^ -(b & 1)
	}
	return f.longVarint()
}

func (f *fields) longVarint() int64 {
	if f.at < len(f.data) {
		if v, n := binary.Varint(f.data[f.at:]); n > 0 {
			f.at += n
			return v
		}
	}
	f.at = len(f.data) + 1
	return 0
}

func (f *fields) bytes() []byte {
	n := f.varint()
	if n < 0 {
		return nil
	}
	if n > int64(len(f.data)-f.at) {
		f.at = len(f.data) + 1
		return nil
	}
	start := f.at
	f.at += int(n)
	return f.data[start:f.at:f.at]
}
