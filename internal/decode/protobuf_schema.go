package decode

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// maxDenseNumber is the highest field number that is found without a map.
const maxDenseNumber = 255

// protoCodec reads the messages of one .proto file.
type protoCodec struct {
	file     protoreflect.FileDescriptor
	messages map[protoreflect.MessageDescriptor]*protoMessage
	enums    map[protoreflect.EnumDescriptor]map[int32]string
	declared []*protoMessage
	chosen   *protoMessage // for messages with no framing
}

// protoMessage is a compiled message type. They may form cycles.
type protoMessage struct {
	descriptor protoreflect.MessageDescriptor
	fields     []protoField
	dense      []*protoField
	sparse     map[protowire.Number]*protoField
	oneofs     int
	known      *wellKnown
	nested     []*protoMessage
	shape      shape
}

type protoField struct {
	descriptor protoreflect.FieldDescriptor
	index      int
	key        string // quoted, with a colon
	kind       protoreflect.Kind
	wire       protowire.Type
	oneof      int // from 1, or 0 for none

	repeated, isMap, optional bool

	message *protoMessage
	symbols map[int32]string // quoted
}

// protoScalars gives each kind its wire type and its SQL type.
var protoScalars = [...]struct {
	wire protowire.Type
	sql  column.Kind
}{
	protoreflect.BoolKind:     {protowire.VarintType, column.Boolean},
	protoreflect.EnumKind:     {protowire.VarintType, column.Varchar},
	protoreflect.Int32Kind:    {protowire.VarintType, column.Integer},
	protoreflect.Sint32Kind:   {protowire.VarintType, column.Integer},
	protoreflect.Uint32Kind:   {protowire.VarintType, column.BigInt},
	protoreflect.Int64Kind:    {protowire.VarintType, column.BigInt},
	protoreflect.Sint64Kind:   {protowire.VarintType, column.BigInt},
	protoreflect.Uint64Kind:   {protowire.VarintType, column.UBigInt},
	protoreflect.Sfixed32Kind: {protowire.Fixed32Type, column.Integer},
	protoreflect.Fixed32Kind:  {protowire.Fixed32Type, column.BigInt},
	protoreflect.FloatKind:    {protowire.Fixed32Type, column.Float},
	protoreflect.Sfixed64Kind: {protowire.Fixed64Type, column.BigInt},
	protoreflect.Fixed64Kind:  {protowire.Fixed64Type, column.UBigInt},
	protoreflect.DoubleKind:   {protowire.Fixed64Type, column.Double},
	protoreflect.StringKind:   {protowire.BytesType, column.Varchar},
	protoreflect.BytesKind:    {protowire.BytesType, column.Blob},
	protoreflect.MessageKind:  {wire: protowire.BytesType},
	protoreflect.GroupKind:    {wire: protowire.StartGroupType},
}

func compileProto(s *schema.Protobuf) *protoCodec {
	c := &protoCodec{
		file:     s.File,
		messages: map[protoreflect.MessageDescriptor]*protoMessage{}, enums: map[protoreflect.EnumDescriptor]map[int32]string{},
	}
	c.declared = c.declare(s.File.Messages())
	return c
}

func (c *protoCodec) declare(descriptors protoreflect.MessageDescriptors) []*protoMessage {
	messages := make([]*protoMessage, descriptors.Len())
	for i := range messages {
		messages[i] = c.compile(descriptors.Get(i))
		messages[i].nested = c.declare(descriptors.Get(i).Messages())
	}
	return messages
}

func (c *protoCodec) compile(d protoreflect.MessageDescriptor) *protoMessage {
	if m := c.messages[d]; m != nil {
		return m
	}
	m := &protoMessage{descriptor: d, fields: make([]protoField, d.Fields().Len()), oneofs: d.Oneofs().Len(), known: findWellKnown(d)}
	c.messages[d], m.shape.unfold = m, m.unfold
	for i := range m.fields {
		f := &m.fields[i]
		*f = c.compileField(d.Fields().Get(i))
		if number := f.descriptor.Number(); number <= maxDenseNumber {
			m.dense = append(m.dense, make([]*protoField, max(0, int(number)+1-len(m.dense)))...)
			m.dense[number] = f
		} else {
			if m.sparse == nil {
				m.sparse = map[protowire.Number]*protoField{}
			}
			m.sparse[number] = f
		}
	}
	return m
}

func (c *protoCodec) compileField(d protoreflect.FieldDescriptor) protoField {
	f := protoField{
		descriptor: d, index: d.Index(), key: quote(string(d.Name())) + ":", kind: d.Kind(), wire: protoScalars[d.Kind()].wire,
		repeated: d.Cardinality() == protoreflect.Repeated, isMap: d.IsMap(), optional: d.HasPresence(),
	}
	if oneof := d.ContainingOneof(); oneof != nil {
		f.oneof = 1 + oneof.Index()
	}
	if d.Message() != nil {
		f.message = c.compile(d.Message())
	}
	if enum := d.Enum(); enum != nil {
		if c.enums[enum] == nil {
			c.enums[enum] = map[int32]string{}
			for i := enum.Values().Len() - 1; i >= 0; i-- { // of aliases, the first counts
				c.enums[enum][int32(enum.Values().Get(i).Number())] = quote(string(enum.Values().Get(i).Name()))
			}
		}
		f.symbols = c.enums[enum]
	}
	return f
}

func (m *protoMessage) field(number protowire.Number) *protoField {
	if int(number) < len(m.dense) {
		return m.dense[number]
	}
	return m.sparse[number]
}

// choose fixes the type of messages that have no framing. The name may leave out the package.
func (c *protoCodec) choose(name string) error {
	if name == "" && len(c.declared) == 1 {
		c.chosen = c.declared[0]
		return nil
	}
	name = strings.TrimPrefix(name, ".")
	for _, full := range []string{name, string(c.file.Package()) + "." + name} {
		for d, m := range c.messages {
			if string(d.FullName()) == full {
				c.chosen = m
				return nil
			}
		}
	}
	var names []string
	for _, m := range c.declared[:min(len(c.declared), 20)] {
		names = append(names, string(m.descriptor.FullName()))
	}
	if name == "" {
		return fmt.Errorf("the schema has %d messages, so name one: %s", len(c.declared), strings.Join(names, ", "))
	}
	return fmt.Errorf("the schema has no message %s; it has %s", name, strings.Join(names, ", "))
}

// find follows message indexes. The types that the compiler makes for maps are
// counted, unless the path only makes sense without them, as a Java writer's may.
func (c *protoCodec) find(path []int) *protoMessage {
	for _, skipMaps := range []bool{false, true} {
		var found *protoMessage
		choices := c.declared
		for _, index := range path {
			if found = nth(choices, index, skipMaps); found == nil {
				break
			}
			choices = found.nested
		}
		if found != nil && !found.descriptor.IsMapEntry() {
			return found
		}
	}
	return nil
}

func nth(messages []*protoMessage, index int, skipMaps bool) *protoMessage {
	if !skipMaps && index < len(messages) {
		return messages[index]
	}
	for _, m := range messages {
		if skipMaps && !m.descriptor.IsMapEntry() {
			if index--; index < 0 {
				return m
			}
		}
	}
	return nil
}

func (m *protoMessage) unfold(u *unfolder) column.Type {
	return u.record(m, len(m.fields), func(i int) (string, column.Type) {
		return string(m.fields[i].descriptor.Name()), m.fields[i].unfold(u)
	})
}

func (f *protoField) unfold(u *unfolder) column.Type {
	switch {
	case f.isMap:
		return u.nest(f, 2, func() column.Type {
			return column.MapOf(f.message.field(1).unfoldOne(u), f.message.field(2).unfoldOne(u))
		})
	case f.repeated:
		return u.nest(f, 1, func() column.Type { return column.ListOf(f.unfoldOne(u)) })
	}
	return f.unfoldOne(u)
}

func (f *protoField) unfoldOne(u *unfolder) column.Type {
	switch {
	case f.message == nil:
		return column.Type{Kind: protoScalars[f.kind].sql}
	case f.message.known != nil:
		return f.message.known.columnType(f)
	}
	return f.message.unfold(u)
}
