package decode

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/registry"
)

// Confluent's framing is a magic byte, then an id or a GUID, and for Protobuf a
// list of message indexes. It comes before the message, or is in a header.
const (
	magicID   = 0
	magicGUID = 1

	idBytes   = 4
	guidBytes = 16

	valueHeader = "__value_schema_id"

	maxPathLength = 32 // as deep as Protobuf lets messages be declared
)

var (
	errUnframed = errors.New("it does not start with a schema id, and has none in a header; bare messages need a schema file")
	errIndexes  = errors.New("its Protobuf message indexes are damaged")
)

// frame is a message taken apart.
type frame struct {
	key     registry.Key
	path    []int
	payload []byte
}

// Framed reports whether a value seems to name a schema.
func Framed(value []byte, headers []batch.Header) bool {
	return hasMagic(value) || findHeader(headers, valueHeader) != nil
}

func hasMagic(data []byte) bool {
	return len(data) > idBytes && data[0] == magicID || len(data) > guidBytes && data[0] == magicGUID
}

// findHeader returns the last with a name, as Kafka's clients do.
func findHeader(headers []batch.Header, name string) []byte {
	for _, h := range slices.Backward(headers) {
		if string(h.Key) == name {
			return h.Value
		}
	}
	return nil
}

// unframe finds a message's schema. It appends any message indexes to path.
func (d *Decoder) unframe(ctx context.Context, data, header []byte, path []int) (reader codec, f frame, err error) {
	rest := data
	if header != nil {
		rest = header
	}
	switch {
	case !hasMagic(rest):
		return nil, f, undecodable(errUnframed)
	case rest[0] == magicID:
		f.key.ID, rest = registry.ID(binary.BigEndian.Uint32(rest[1:])), rest[1+idBytes:]
	default:
		f.key.GUID, rest = uuid.UUID(rest[1:]), rest[1+guidBytes:]
	}
	if reader, err = d.cache.get(ctx, f.key); err != nil {
		return nil, f, err
	}
	if _, indexed := reader.(*protoCodec); indexed {
		if f.path, rest, err = cutPath(path, rest); err != nil {
			return nil, f, undecodable(err)
		}
	}
	if f.payload = rest; header != nil {
		f.payload = data
	}
	return reader, f, nil
}

// cutPath reads a count and that many indexes, all zigzag varints. A count of zero stands for the first message.
func cutPath(path []int, data []byte) ([]int, []byte, error) {
	count, n := binary.Varint(data)
	if n <= 0 || count < 0 || count > maxPathLength {
		return nil, nil, errIndexes
	}
	if data = data[n:]; count == 0 {
		return append(path, 0), data, nil
	}
	for range count {
		index, n := binary.Varint(data)
		if n <= 0 || index < 0 || index > maxBytes {
			return nil, nil, errIndexes
		}
		path, data = append(path, int(index)), data[n:]
	}
	return path, data, nil
}
