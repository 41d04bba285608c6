package duck

import (
	"encoding/binary"
	"unsafe"
)

// These types mirror the layouts that duckdb.h fixes for a vector's data, so
// that a value is read or written without a cgo call.

// inlineBytes is the longest string that a duckString holds within itself.
const inlineBytes = 12

// duckString is duckdb_string_t. A longer string keeps its first four bytes in
// inline, followed by the address of all of them.
type duckString struct {
	length uint32
	inline [inlineBytes]byte
}

func (s *duckString) address() *uintptr { return (*uintptr)(unsafe.Pointer(&s.inline[4])) }

func (s *duckString) bytes() []byte {
	if s.length <= inlineBytes {
		return s.inline[:s.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.inline[4])), s.length)
}

// listEntry is duckdb_list_entry: a row's range of the child vector.
type listEntry struct{ offset, length uint64 }

// int128 is duckdb_hugeint and duckdb_uhugeint.
type int128 struct{ low, high uint64 }

// uuidOf flips the top bit, so that UUIDs compare as signed numbers.
func uuidOf(bytes []byte) int128 {
	return int128{binary.BigEndian.Uint64(bytes[8:]), binary.BigEndian.Uint64(bytes) ^ 1<<63}
}

func (n int128) uuid() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, n.high^1<<63), n.low)
}

// interval is duckdb_interval.
type interval struct {
	months, days int32
	micros       int64
}
