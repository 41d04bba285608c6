package record

import (
	"math"
	"unicode/utf8"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindText
	KindBytes // base64 in JSON
	KindJSON  // a number, array or object, as it was spelled
)

// Value is a field's content. The zero value is null.
type Value struct {
	data    []byte
	bits    uint64
	kind    Kind
	wasText bool
}

// Bool returns true or false.
func Bool(v bool) Value {
	if v {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Int returns a whole number.
func Int[N ~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](v N) Value {
	return Value{kind: KindInt, bits: uint64(int64(v))}
}

// Float returns a number with a fraction.
func Float(v float64) Value { return Value{kind: KindFloat, bits: math.Float64bits(v)} }

// Text returns text, which should be UTF-8.
func Text(v []byte) Value { return Value{kind: KindText, data: v} }

// Bytes returns binary data.
func Bytes(v []byte) Value { return Value{kind: KindBytes, data: v} }

// JSON returns a value that is already spelled as valid JSON.
func JSON(v []byte) Value { return Value{kind: KindJSON, data: v} }

// TextOrBytes returns text if v is UTF-8, and binary data if not.
func TextOrBytes(v []byte) Value {
	if utf8.Valid(v) {
		return Text(v)
	}
	return Value{kind: KindBytes, data: v, wasText: true}
}

// WasText reports whether the value is text, or is binary data only because TextOrBytes found it so.
func (v Value) WasText() bool { return v.kind == KindText || v.wasText }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Bool returns the content of a KindBool.
func (v Value) Bool() bool { return v.bits != 0 }

// Int returns the content of a KindInt.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns the content of a KindFloat.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Data returns the content of a KindText, KindBytes or KindJSON.
func (v Value) Data() []byte { return v.data }
