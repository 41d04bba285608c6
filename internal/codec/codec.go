// Package codec encodes the values that Penstock keeps in its catalog and in
// its index files. Every value starts with one byte, its format version, so
// that a build refuses what a newer one wrote instead of misreading it.
//
// Values written on every append are varints (Writer and Reader); the rest
// are JSON (Marshal and Unmarshal).
package codec

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Format is the version of one kind of stored value. The first is 1.
type Format byte

var (
	// ErrFormatTooNew means that a newer release wrote the data.
	ErrFormatTooNew = errors.New("written by a newer Penstock")
	// ErrDamaged means that stored bytes are not what was written.
	ErrDamaged = errors.New("stored data is damaged")
)

// Check returns an error unless a build that knows formats up to newest can read f.
func (f Format) Check(newest Format) error {
	switch {
	case f == 0:
		return fmt.Errorf("%w: it has no format version", ErrDamaged)
	case f > newest:
		return fmt.Errorf("%w: it is format %d and this build reads up to %d; upgrade the broker", ErrFormatTooNew, f, newest)
	}
	return nil
}

// Marshal encodes v as JSON behind its format version. It panics on a type
// that JSON cannot hold, which is a bug in the caller.
func Marshal(format Format, v any) []byte {
	body, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return append([]byte{byte(format)}, body...)
}

// Unmarshal decodes what Marshal wrote with any format up to newest.
func Unmarshal(data []byte, newest Format, v any) error {
	r := NewReader(data, newest)
	if r.err != nil {
		return r.err
	}
	if err := json.Unmarshal(r.rest, v); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}
