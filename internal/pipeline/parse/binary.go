package parse

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// Type is how one value is laid out in bytes.
type Type struct {
	kind      string // int, uint, float, text, bytes or skip
	Bytes     int
	bigEndian bool
}

var (
	numberType = regexp.MustCompile(`^(?:(u?int)(?:(8)|(16|24|32|64)(le|be))|(float)(32|64)(le|be))$`)
	sizedType  = regexp.MustCompile(`^(text|bytes|skip) ?\(?([1-9]\d{0,5})\)?$`)
)

// ParseType reads a type such as uint8, int16le, float32be, text(8), bytes(4) or skip(2).
func ParseType(name string) (Type, error) {
	if m := numberType.FindStringSubmatch(name); m != nil {
		bits, err := strconv.Atoi(m[2] + m[3] + m[6])
		return Type{kind: m[1] + m[5], Bytes: bits / 8, bigEndian: m[4]+m[7] == "be"}, err
	}
	if m := sizedType.FindStringSubmatch(name); m != nil {
		size, err := strconv.Atoi(m[2])
		return Type{kind: m[1], Bytes: size}, err
	}
	return Type{}, fmt.Errorf("%q is not a type such as uint8, int16le, uint32be, float64le, text(8), bytes(4) or skip(2); wider numbers end in le or be", name)
}

// IsNumber reports whether Number can read the type.
func (t Type) IsNumber() bool { return t.kind == "int" || t.kind == "uint" || t.kind == "float" }

func (t Type) bits(data []byte) (bits uint64) {
	for i, c := range data[:t.Bytes] {
		if t.bigEndian {
			bits = bits<<8 | uint64(c)
		} else {
			bits |= uint64(c) << (8 * i)
		}
	}
	return bits
}

func (t Type) signed(data []byte) int64 {
	unused := 64 - 8*t.Bytes
	return int64(t.bits(data)<<unused) >> unused
}

// Number returns the number that data begins with.
func (t Type) Number(data []byte) float64 {
	switch {
	case t.kind == "int":
		return float64(t.signed(data))
	case t.kind == "uint":
		return float64(t.bits(data))
	case t.Bytes == 4:
		return float64(math.Float32frombits(uint32(t.bits(data))))
	default:
		return math.Float64frombits(t.bits(data))
	}
}

// Value returns the value that data begins with. Text ends at its padding of NULs or spaces.
func (t Type) Value(b *record.Batch, data []byte) (record.Value, error) {
	switch t.kind {
	case "int":
		return record.Int(t.signed(data)), nil
	case "uint":
		return record.JSON(b.Keep(strconv.AppendUint(b.Spare(20), t.bits(data), 10))), nil
	case "float":
		return record.JSON(b.Keep(record.AppendFloat(b.Spare(32), t.Number(data), 8*t.Bytes))), nil
	case "text":
		text := bytes.TrimRight(data[:t.Bytes], "\x00 ")
		if !utf8.Valid(text) {
			return record.Value{}, errNotUTF8
		}
		return record.Text(text), nil
	default:
		return record.Bytes(data[:t.Bytes]), nil
	}
}

// Column is a named part of a layout.
type Column struct {
	Name string
	Type Type
}

// Layout is a record of a fixed size, column after column.
type Layout []Column

// Bytes returns the size of a record.
func (l Layout) Bytes() (size int) {
	for _, c := range l {
		size += c.Type.Bytes
	}
	return size
}

// Parse is a Parser.
func (l Layout) Parse(b *record.Batch, r *record.Record, data []byte) error {
	if len(data) != l.Bytes() {
		return fmt.Errorf("it has %d bytes and the layout has %d", len(data), l.Bytes())
	}
	for _, c := range l {
		if c.Type.kind != "skip" {
			value, err := c.Type.Value(b, data)
			if err != nil {
				return fmt.Errorf("%s: %w", c.Name, err)
			}
			r.Set(c.Name, value)
		}
		data = data[c.Type.Bytes:]
	}
	return nil
}
