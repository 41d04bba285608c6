package schema

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoComparison applies the rules of Confluent's registry, which are a little
// stricter than the wire format: messages keep their names and their package.
type protoComparison struct {
	seen     map[[2]protoreflect.MessageDescriptor]bool
	problems []string
}

func (p *Protobuf) problems(writer Schema) []string {
	r, w := p.File, writer.(*Protobuf).File
	c := protoComparison{seen: map[[2]protoreflect.MessageDescriptor]bool{}}
	if r.Package() != w.Package() {
		c.problems = append(c.problems, fmt.Sprintf("the reader's package is %q and the writer's is %q", r.Package(), w.Package()))
	}
	c.declarations(r.Messages(), w.Messages())
	return c.problems
}

func (c *protoComparison) report(at protoreflect.Descriptor, format string, args ...any) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, string(at.FullName())+": "+fmt.Sprintf(format, args...))
	}
}

func (c *protoComparison) declarations(reader, writer protoreflect.MessageDescriptors) {
	for i := range writer.Len() {
		switch w := writer.Get(i); {
		case w.IsMapEntry():
		case reader.ByName(w.Name()) == nil:
			c.report(w, "the reader lacks this message")
		default:
			r := reader.ByName(w.Name())
			c.message(r, w)
			c.declarations(r.Messages(), w.Messages())
		}
	}
}

func (c *protoComparison) message(reader, writer protoreflect.MessageDescriptor) {
	pair := [2]protoreflect.MessageDescriptor{reader, writer}
	if c.seen[pair] {
		return
	}
	c.seen[pair] = true
	for i := range writer.Fields().Len() {
		w := writer.Fields().Get(i)
		if r := reader.Fields().ByNumber(w.Number()); r != nil {
			c.field(r, w)
		} else if w.Cardinality() == protoreflect.Required {
			c.report(w, "the reader lacks this required field")
		}
	}
	for i := range reader.Fields().Len() {
		if r := reader.Fields().Get(i); r.Cardinality() == protoreflect.Required && writer.Fields().ByNumber(r.Number()) == nil {
			c.report(r, "the reader requires this field, and the writer lacks it")
		}
	}
	for i := range writer.Oneofs().Len() {
		c.writtenOneof(reader, writer.Oneofs().Get(i))
	}
	for i := range reader.Oneofs().Len() {
		c.readOneof(reader.Oneofs().Get(i), writer)
	}
}

// writtenOneof lets a oneof go whole, but not member by member.
func (c *protoComparison) writtenOneof(reader protoreflect.MessageDescriptor, writer protoreflect.OneofDescriptor) {
	var lost []protoreflect.FieldDescriptor
	for i := range writer.Fields().Len() {
		if w := writer.Fields().Get(i); reader.Fields().ByNumber(w.Number()) == nil {
			lost = append(lost, w)
		}
	}
	if writer.IsSynthetic() || len(lost) == writer.Fields().Len() && reader.Oneofs().ByName(writer.Name()) == nil {
		return
	}
	for _, w := range lost {
		c.report(w, "the reader lacks this member of oneof %s", writer.Name())
	}
}

// readOneof refuses to join fields that the writer can set together.
func (c *protoComparison) readOneof(reader protoreflect.OneofDescriptor, writer protoreflect.MessageDescriptor) {
	origins := map[protoreflect.Descriptor]bool{}
	for i := range reader.Fields().Len() {
		switch w := writer.Fields().ByNumber(reader.Fields().Get(i).Number()); {
		case w == nil:
		case w.ContainingOneof() != nil:
			origins[w.ContainingOneof()] = true
		default:
			origins[w] = true
		}
	}
	if len(origins) > 1 {
		c.report(reader, "the writer can set several members of this oneof at once")
	}
}

func (c *protoComparison) field(reader, writer protoreflect.FieldDescriptor) {
	switch r, w := encoding(reader), encoding(writer); {
	case r != w:
		c.report(reader, "field %d is %s to the reader and %s to the writer", reader.Number(), typeName(reader), typeName(writer))
	case reader.Message() != nil:
		c.message(reader.Message(), writer.Message())
	case reader.IsList() != writer.IsList() && r != protoreflect.BytesKind.String():
		c.report(reader, "field %d is a number that only one side repeats", reader.Number())
	case reader.Cardinality() == protoreflect.Required && writer.Cardinality() != protoreflect.Required:
		c.report(reader, "the reader requires this field, and the writer does not")
	}
}

// encoding is equal for the types that can stand in for one another.
func encoding(f protoreflect.FieldDescriptor) string {
	kind := f.Kind()
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind, protoreflect.EnumKind:
		kind = protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		kind = protoreflect.Sint64Kind
	case protoreflect.Sfixed32Kind:
		kind = protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		kind = protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		kind = protoreflect.BytesKind
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return kind.String() + " " + typeName(f)
	}
	return kind.String()
}

func typeName(f protoreflect.FieldDescriptor) string {
	switch m := f.Message(); {
	case f.IsMap():
		return "a map"
	case m != nil:
		return strings.TrimPrefix(string(m.FullName()), string(m.ParentFile().Package())+".")
	}
	return f.Kind().String()
}
