package decode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// wellKnown is a message type that stands for one value.
type wellKnown struct {
	columnType func(*protoField) column.Type
	spell      func(*protoReader, *protoMessage, []slot)
}

func always(t column.Type) func(*protoField) column.Type {
	return func(*protoField) column.Type { return t }
}

// findWellKnown goes by the fields as well as the name, which any schema can claim.
func findWellKnown(d protoreflect.MessageDescriptor) *wellKnown {
	const maxFields = 6
	if d.Fields().Len() > maxFields {
		return nil
	}
	var kinds []string
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		if int(f.Number()) != i+1 {
			return nil
		}
		kind := f.Kind().String()
		if f.Cardinality() == protoreflect.Repeated {
			kind = "repeated"
		}
		kinds = append(kinds, kind)
	}
	switch string(d.FullName()) + ": " + strings.Join(kinds, " ") {
	case "google.protobuf.Timestamp: int64 int32":
		return &wellKnown{always(column.Type{Kind: column.Timestamp}), (*protoReader).knownTimestamp}
	case "google.protobuf.Duration: int64 int32":
		return &wellKnown{always(column.DecimalOf(21, 9)), (*protoReader).knownDuration}
	case "google.type.Date: int32 int32 int32":
		return &wellKnown{always(column.Type{Kind: column.Date}), (*protoReader).knownDate}
	case "google.type.TimeOfDay: int32 int32 int32 int32":
		return &wellKnown{always(column.Type{Kind: column.Time}), (*protoReader).knownTime}
	case "confluent.type.Decimal: bytes uint32 int32":
		return &wellKnown{confluentDecimalType, (*protoReader).knownDecimal}
	case "google.protobuf.Struct: repeated", "google.protobuf.ListValue: repeated":
		return &wellKnown{always(jsonType), (*protoReader).knownWrapper}
	case "google.protobuf.Value: enum double string bool message message":
		return &wellKnown{always(jsonType), (*protoReader).knownValue}
	case "google.protobuf.DoubleValue: double", "google.protobuf.FloatValue: float", "google.protobuf.BoolValue: bool",
		"google.protobuf.Int64Value: int64", "google.protobuf.UInt64Value: uint64",
		"google.protobuf.Int32Value: int32", "google.protobuf.UInt32Value: uint32",
		"google.protobuf.StringValue: string", "google.protobuf.BytesValue: bytes":
		return &wellKnown{always(column.Type{Kind: protoScalars[d.Fields().Get(0).Kind()].sql}), (*protoReader).knownWrapper}
	}
	return nil
}

func (r *protoReader) int64At(s slot) int64 {
	return int64(number(protowire.VarintType, r.bytes(s.first)))
}

func (r *protoReader) int32At(s slot) int64 { return int64(int32(r.int64At(s))) }

func (r *protoReader) knownWrapper(m *protoMessage, slots []slot) {
	r.field(&m.fields[0], slots[0].first)
}

func (r *protoReader) knownTimestamp(_ *protoMessage, slots []slot) {
	r.timestamp(time.Unix(r.int64At(slots[0]), r.int32At(slots[1])))
}

// knownDuration spells a number of seconds.
func (r *protoReader) knownDuration(_ *protoMessage, slots []slot) {
	seconds, nanos := r.int64At(slots[0]), r.int32At(slots[1])
	if nanos <= -1e9 || nanos >= 1e9 || seconds < 0 && nanos > 0 || seconds > 0 && nanos < 0 {
		r.fail(fmt.Errorf("a Duration has %d seconds and %d nanoseconds", seconds, nanos))
	}
	if seconds == 0 && nanos < 0 {
		r.raw("-")
	}
	r.text = fmt.Appendf(r.text, "%d.%09d", seconds, max(nanos, -nanos))
}

func (r *protoReader) knownDate(_ *protoMessage, slots []slot) {
	r.text = fmt.Appendf(r.text, `"%04d-%02d-%02d"`, r.int32At(slots[0]), r.int32At(slots[1]), r.int32At(slots[2]))
}

func (r *protoReader) knownTime(_ *protoMessage, slots []slot) {
	r.text = fmt.Appendf(r.text, `"%02d:%02d:%02d.%09d"`, r.int32At(slots[0]), r.int32At(slots[1]), r.int32At(slots[2]), r.int32At(slots[3]))
}

func (r *protoReader) knownDecimal(_ *protoMessage, slots []slot) {
	r.decimal(r.bytes(slots[0].first), int(r.int32At(slots[2])), true)
}

func (r *protoReader) knownValue(m *protoMessage, slots []slot) {
	set := 1 + slices.IndexFunc(slots[1:len(m.fields)], func(s slot) bool { return s.first != 0 })
	switch f := &m.fields[set]; {
	case set == 0:
		r.raw("null")
	case f.message != nil && f.message.descriptor.Name() == "Value":
		r.fail(errTooDeep) // a look-alike that nests without opening a bracket
	default:
		r.field(f, slots[set].first)
	}
}

// confluentDecimalType reads the precision and scale from the params of a field's confluent.field_meta option.
func confluentDecimalType(f *protoField) column.Type {
	const metaOption, paramsField = 1088, 2
	options, _ := proto.Marshal(f.descriptor.Options()) // without them it is text, which loses nothing
	params := map[string]int{}
	for _, meta := range bytesFields(options, metaOption) {
		for _, entry := range bytesFields(meta, paramsField) {
			key, value := slices.Concat(bytesFields(entry, 1)...), slices.Concat(bytesFields(entry, 2)...)
			params[string(key)], _ = strconv.Atoi(string(value))
		}
	}
	return decimalType(params["precision"], params["scale"])
}

func bytesFields(message []byte, wanted protowire.Number) (values [][]byte) {
	for {
		number, wire, size := protowire.ConsumeField(message)
		if size < 0 {
			return values
		}
		if _, _, tagBytes := protowire.ConsumeTag(message); number == wanted && wire == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[tagBytes:])
			values = append(values, value)
		}
		message = message[size:]
	}
}
