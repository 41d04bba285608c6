package decode

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// unknownKey holds, in base64, the fields that a message has and its schema lacks.
	unknownKey = `"_unknown":`
	// maxSpans bounds the values that are waiting to be spelled. A packed list is one.
	maxSpans = 1 << 21
)

var errWire = errors.New("it is not valid Protobuf")

// span is where one value of a field lies in a message. Those of a field form a chain.
type span struct {
	start, end int32
	next       int32 // in output.spans, where 0 is none
	packed     bool
}

// slot is the ends of a field's chain. A oneof has one too, whose first is the member that is set, from 1.
type slot struct{ first, last int32 }

// protoReader reads each message twice: once to find its fields, which may come
// in any order and any number of times, and once to spell them.
type protoReader struct {
	*output
	data []byte
}

func (c *protoCodec) decode(out *output, payload []byte, path []int) (*shape, error) {
	m := c.chosen
	if m == nil {
		if m = c.find(path); m == nil {
			return nil, fmt.Errorf("it has no message at the indexes %v", slices.Clone(path))
		}
	}
	r := protoReader{out, payload}
	r.spans = append(r.spans, span{}, span{end: int32(len(payload))})
	r.object(m, r.scan(m, 1, true))
	if !r.ok() {
		return nil, r.err
	}
	return &m.shape, nil
}

// found is the fields of one message, at the top of the reader's stacks.
type found struct {
	slots []slot // by field, then by oneof, then one for unknown fields
	// The heights of the stacks before it.
	spanCount, slotCount int
}

func (r *protoReader) drop(f found) { r.spans, r.slots = r.spans[:f.spanCount], r.slots[:f.slotCount] }

// scan finds the fields in one span or, to merge them, in its whole chain.
func (r *protoReader) scan(m *protoMessage, at int32, merge bool) found {
	f := found{spanCount: len(r.spans), slotCount: len(r.slots)}
	r.slots = append(r.slots, make([]slot, len(m.fields)+m.oneofs+1)...)
	f.slots = r.slots[f.slotCount:]
	r.limit -= len(f.slots) // fields that are absent take time too
	for ; at != 0 && r.ok(); at = r.spans[at].next {
		for position, end := r.spans[at].start, r.spans[at].end; position < end && r.err == nil; {
			position = r.scanField(m, f.slots, position, end)
		}
		if !merge {
			break
		}
	}
	return f
}

func (r *protoReader) scanField(m *protoMessage, slots []slot, position, end int32) (after int32) {
	number, wire, tagBytes := protowire.ConsumeTag(r.data[position:end])
	if tagBytes < 0 {
		r.fail(errWire)
		return end
	}
	s := span{start: position + int32(tagBytes)}
	rest := r.data[s.start:end]
	var body []byte
	var size int
	switch wire {
	case protowire.BytesType:
		body, size = protowire.ConsumeBytes(rest)
	case protowire.StartGroupType:
		body, size = protowire.ConsumeGroup(number, rest)
		r.limit -= len(body) / 16 // it is read again at each level
	default:
		size = protowire.ConsumeFieldValue(number, wire, rest)
		body = rest[:max(0, size)]
	}
	if size < 0 {
		r.fail(errWire)
		return end
	}
	if after = s.start + int32(size); wire == protowire.BytesType {
		s.start = after - int32(len(body))
	}
	s.end = s.start + int32(len(body))

	f := m.field(number)
	s.packed = f != nil && f.repeated && f.message == nil && wire == protowire.BytesType && f.wire != wire
	if f == nil || f.wire != wire && !s.packed {
		r.chain(&slots[len(slots)-1], span{start: position, end: after})
		return after
	}
	if f.oneof != 0 {
		member := &slots[len(m.fields)+f.oneof-1].first
		if *member != 0 && int(*member) != 1+f.index {
			slots[*member-1] = slot{}
		}
		*member = int32(1 + f.index)
	}
	if own := &slots[f.index]; own.last != 0 && !f.repeated && f.message == nil {
		r.spans[own.last] = s
	} else {
		r.chain(own, s)
	}
	return after
}

func (r *protoReader) chain(to *slot, s span) {
	at := int32(len(r.spans))
	if r.spans = append(r.spans, s); at > maxSpans {
		r.fail(errTooLarge)
	}
	if to.last == 0 {
		to.first = at
	} else {
		r.spans[to.last].next = at
	}
	to.last = at
}

// bytes returns nothing for span 0, which stands for a field that is absent.
func (r *protoReader) bytes(at int32) []byte { return r.data[r.spans[at].start:r.spans[at].end] }

func (r *protoReader) object(m *protoMessage, in found) {
	r.open('{')
	for i := 0; i < len(m.fields) && r.ok(); i++ {
		f, first := &m.fields[i], in.slots[i].first
		if first == 0 && f.optional {
			continue
		}
		r.raw(f.key)
		if r.field(f, first); r.err != nil {
			r.blame(string(f.descriptor.Name()))
		}
		r.next()
	}
	var unknown []byte
	for at := in.slots[len(in.slots)-1].first; at != 0; at = r.spans[at].next {
		unknown = append(unknown, r.bytes(at)...)
	}
	if unknown != nil && r.ok() {
		r.raw(unknownKey)
		r.blob(unknown)
	}
	r.close('}')
}

func (r *protoReader) field(f *protoField, first int32) {
	switch {
	case f.isMap:
		r.entries(f.message, first)
	case f.repeated:
		r.list(f, first)
	default:
		r.one(f, first, true)
	}
}

func (r *protoReader) one(f *protoField, at int32, merge bool) {
	if f.message == nil {
		r.scalar(f, r.bytes(at))
		return
	}
	in := r.scan(f.message, at, merge)
	if known := f.message.known; known != nil {
		known.spell(r, f.message, in.slots)
	} else {
		r.object(f.message, in)
	}
	r.drop(in)
}

func (r *protoReader) list(f *protoField, at int32) {
	r.open('[')
	for ; at != 0 && r.ok(); at = r.spans[at].next {
		if !r.spans[at].packed {
			r.one(f, at, false)
			r.next()
			continue
		}
		for rest := r.bytes(at); len(rest) > 0 && r.ok(); r.next() {
			size := protowire.ConsumeFieldValue(1, f.wire, rest)
			if size < 0 {
				r.fail(errWire)
				break
			}
			r.scalar(f, rest[:size])
			rest = rest[size:]
		}
	}
	r.close(']')
}

func (r *protoReader) entries(entry *protoMessage, at int32) {
	key, value := entry.field(1), entry.field(2)
	r.open('{')
	for ; at != 0 && r.ok(); at = r.spans[at].next {
		in := r.scan(entry, at, false)
		quote := `"`
		if key.kind == protoreflect.StringKind {
			quote = ""
		}
		r.raw(quote)
		r.scalar(key, r.bytes(in.slots[key.index].first))
		r.raw(quote)
		r.raw(":")
		r.one(value, in.slots[value.index].first, true)
		r.next()
		r.drop(in)
	}
	r.close('}')
}

// number reads a value whose length has been checked. No bytes are zero.
func number(wire protowire.Type, data []byte) (v uint64) {
	switch wire {
	case protowire.VarintType:
		v, _ = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		v, _ = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		short, _ := protowire.ConsumeFixed32(data)
		v = uint64(short)
	}
	return v
}

func (r *protoReader) scalar(f *protoField, data []byte) {
	switch v := number(f.wire, data); f.kind {
	case protoreflect.StringKind:
		r.string(data)
	case protoreflect.BytesKind:
		r.blob(data)
	case protoreflect.BoolKind:
		r.bool(v != 0)
	case protoreflect.EnumKind:
		if symbol, ok := f.symbols[int32(v)]; ok {
			r.raw(symbol)
		} else {
			r.text = fmt.Appendf(r.text, `"%d"`, int32(v))
		}
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		r.int(int64(int32(v)))
	case protoreflect.Sint32Kind:
		r.int(protowire.DecodeZigZag(v & math.MaxUint32))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		r.uint(v & math.MaxUint32)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		r.int(int64(v))
	case protoreflect.Sint64Kind:
		r.int(protowire.DecodeZigZag(v))
	case protoreflect.FloatKind:
		r.float(float64(math.Float32frombits(uint32(v))), 32)
	case protoreflect.DoubleKind:
		r.float(math.Float64frombits(v), 64)
	default:
		r.uint(v)
	}
}
