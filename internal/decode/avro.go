package decode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"
)

// avroCodec reads the messages of an Avro schema. If that is a union, as for a
// topic of several kinds of event, each branch has its own columns.
type avroCodec struct {
	union  bool
	types  []*avroType
	shapes []shape
}

func newAvroCodec(root *avroType) *avroCodec {
	c := &avroCodec{union: root.kind == avroUnion, types: []*avroType{root}}
	if c.union {
		c.types = root.inner
	}
	c.shapes = make([]shape, len(c.types))
	for i, t := range c.types {
		c.shapes[i].wrapped, c.shapes[i].unfold = t.kind != avroRecord, t.unfold
		if t.kind == avroNull {
			c.shapes[i].unfold = nil
		}
	}
	return c
}

func (c *avroCodec) decode(out *output, payload []byte, _ []int) (*shape, error) {
	r, branch := avroReader{output: out, rest: payload}, 0
	if c.union {
		branch = r.index(len(c.types))
	}
	if r.ok() {
		r.value(c.types[branch])
	}
	if r.ok() && len(r.rest) > 0 {
		r.fail(fmt.Errorf("%d bytes follow its end", len(r.rest)))
	}
	if r.err != nil {
		return nil, r.err
	}
	return &c.shapes[branch], nil
}

// avroReader goes straight from Avro's binary encoding to JSON. After a fault it reads zeros.
type avroReader struct {
	*output
	rest []byte
}

func (r *avroReader) value(t *avroType) {
	switch t.kind {
	case avroNull:
		r.raw("null")
	case avroBoolean:
		r.boolean()
	case avroInt:
		r.int(int64(r.readInt()))
	case avroLong:
		r.int(r.readLong())
	case avroFloat:
		r.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(r.word(4)))), 32)
	case avroDouble:
		r.float(math.Float64frombits(binary.LittleEndian.Uint64(r.word(8))), 64)
	case avroBytes:
		r.blob(r.bytes(t))
	case avroString:
		r.string(r.take(r.readLong()))
	case avroEnum:
		if i := r.index(len(t.symbols)); r.err == nil {
			r.raw(t.symbols[i])
		}
	case avroUnion:
		if i := r.index(len(t.inner)); r.err == nil {
			r.value(t.inner[i])
		}
	case avroRecord:
		r.record(t)
	case avroArray:
		r.items(t, '[', ']')
	case avroMap:
		r.items(t, '{', '}')
	default:
		r.logical(t)
	}
}

func (r *avroReader) logical(t *avroType) {
	switch t.kind {
	case avroDate:
		r.date(r.readInt())
	case avroTime:
		r.timeOfDay(r.readLong(), t.unit)
	case avroTimestamp:
		r.timestamp(r.instant(t.unit))
	case avroLocalTimestamp:
		r.localTimestamp(r.instant(t.unit))
	case avroDecimal:
		r.decimal(r.bytes(t), t.scale, t.scalar.Precision == 0)
	case avroBigDecimal:
		inner := avroReader{output: r.output, rest: r.bytes(t)}
		r.decimal(inner.take(inner.readLong()), int(inner.readInt()), true)
	case avroUUID:
		r.raw(`"` + uuid.UUID(r.word(16)).String() + `"`)
	case avroDuration:
		r.open('{')
		for _, part := range durationParts {
			r.text = fmt.Appendf(r.text, "%q:%d,", part, binary.LittleEndian.Uint32(r.word(4)))
		}
		r.close('}')
	}
}

func (r *avroReader) record(t *avroType) {
	r.open('{')
	for i := 0; i < len(t.inner) && r.ok(); i++ {
		r.raw(t.keys[i])
		r.value(t.inner[i])
		r.blame(t.names[i])
		r.next()
	}
	r.close('}')
}

// items reads the blocks of an array or a map.
func (r *avroReader) items(t *avroType, opening, closing byte) {
	r.open(opening)
	for count := r.readLong(); count != 0 && r.ok(); count = r.readLong() {
		if count < 0 {
			count = -max(count, -math.MaxInt64)
			r.readLong() // the block's size, for those who skip it
		}
		for ; count > 0 && r.ok(); count-- {
			if t.kind == avroMap {
				r.string(r.take(r.readLong()))
				r.raw(":")
			}
			r.value(t.inner[0])
			r.next()
		}
	}
	r.close(closing)
}

func (r *avroReader) boolean() {
	b := r.word(1)[0]
	if r.bool(b == 1); b > 1 {
		r.fail(fmt.Errorf("a boolean is %d", b))
	}
}

func (r *avroReader) instant(unit time.Duration) time.Time {
	count, perSecond := r.readLong(), int64(time.Second/unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit))
}

func (r *avroReader) readLong() int64 {
	v, n := binary.Varint(r.rest)
	switch {
	case n > 0:
		r.rest = r.rest[n:]
	case n == 0:
		r.fail(errShort)
	default:
		r.fail(errors.New("a number has over 64 bits"))
	}
	return v
}

func (r *avroReader) readInt() int32 {
	v := r.readLong()
	if v != int64(int32(v)) {
		r.fail(fmt.Errorf("an int is %d", v))
	}
	return int32(v)
}

// index reads the choice of a symbol or a branch.
func (r *avroReader) index(choices int) int {
	i := r.readLong()
	if i < 0 || i >= int64(choices) {
		r.fail(fmt.Errorf("it takes choice %d of a union or enum that has %d", i, choices))
		return 0
	}
	return int(i)
}

func (r *avroReader) bytes(t *avroType) []byte {
	if t.fixed {
		return r.take(int64(t.size))
	}
	return r.take(r.readLong())
}

func (r *avroReader) take(count int64) (taken []byte) {
	if count < 0 || count > int64(len(r.rest)) {
		r.fail(errShort)
		return nil
	}
	taken, r.rest = r.rest[:count], r.rest[count:]
	return taken
}

// word is take that always returns count bytes.
func (r *avroReader) word(count int64) []byte {
	if taken := r.take(count); taken != nil {
		return taken
	}
	return make([]byte, count)
}
