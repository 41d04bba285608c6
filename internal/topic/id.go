package topic

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
)

// ID identifies a topic for good: one created under a deleted topic's name has another.
type ID [16]byte

func newID() ID {
	for {
		var id ID
		rand.Read(id[:])
		// Kafka's tools would take a leading dash for an option.
		if id.String()[0] != '-' {
			return id
		}
	}
}

// String returns the form that Kafka prints.
func (id ID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// Compare orders ids by their bytes.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.DecodeString(string(text))
	if err != nil || len(raw) != len(id) {
		return fmt.Errorf("%q is not a topic id", text)
	}
	*id = ID(raw)
	return nil
}
