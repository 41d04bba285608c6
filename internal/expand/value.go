package expand

import (
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// scalar reads values that have been scanned. Its fields hold the last one, in
// each form that its traits allow.
type scalar struct {
	whole   decimal128.Num
	double  float64
	micros  int64
	scratch []byte
}

// text returns what a string says, or how anything else is spelled.
func (s *scalar) text(t token, raw []byte) []byte {
	switch t {
	case tokenString:
		return raw[1 : len(raw)-1]
	case tokenEscaped:
		s.scratch = appendUnescaped(s.scratch[:0], raw[1:len(raw)-1])
		return s.scratch
	default:
		return raw
	}
}

func (s *scalar) read(t token, raw []byte) traits {
	switch t {
	case tokenNull:
		return 0
	case tokenFalse, tokenTrue:
		return isBool
	case tokenWhole:
		return s.readWhole(raw)
	case tokenFraction:
		return s.readFraction(raw)
	case tokenString, tokenEscaped:
		return s.readTime(s.text(t, raw))
	default:
		return isNested
	}
}

// readArray returns the traits of the elements of an array.
func (s *scalar) readArray(raw []byte) (found traits) {
	for t, element := range elements(raw) {
		found |= s.read(t, element)
	}
	return found
}

// store returns the traits of a value that is not null, as far as a column of
// that kind cares. If it fits, and v is not nil, it is appended to v.
func (s *scalar) store(v *column.Vector, kind column.Kind, t token, raw []byte) traits {
	if kind == column.Varchar && t < tokenEmptyArray {
		if v != nil {
			v.AppendBytes(s.text(t, raw))
		}
		return isText
	}
	if kind == column.JSON {
		if v != nil {
			s.scratch = appendJSON(s.scratch[:0], raw)
			v.AppendBytes(s.scratch)
		}
		return isNested
	}
	found := s.read(t, raw)
	if v == nil || !found.only(takes[kind]) {
		return found
	}
	switch kind {
	case column.BigInt:
		v.AppendInt64(int64(s.whole.LowBits()))
	case column.Double:
		v.AppendDouble(s.double)
	case column.Timestamp:
		v.AppendInt64(s.micros)
	case column.Decimal:
		v.AppendDecimal(s.whole)
	default:
		v.AppendBool(t == tokenTrue)
	}
	return found
}

// storeList is store for a list column.
func (s *scalar) storeList(v *column.Vector, kind column.Kind, t token, raw []byte) (found traits) {
	switch {
	case t != tokenArray && t != tokenEmptyArray:
		return isNested // which no list takes
	case v == nil:
		return s.readArray(raw)
	}
	items := v.Elements()
	for t, element := range elements(raw) {
		if t == tokenNull {
			items.PadTo(items.Len() + 1)
		} else {
			found |= s.store(items, kind, t, element)
		}
	}
	if found.only(takes[kind]) {
		v.AppendList()
	} else {
		v.AbandonList()
	}
	return found
}

// elements yields the values in an array that has been scanned.
func elements(raw []byte) func(yield func(token, []byte) bool) {
	return func(yield func(token, []byte) bool) {
		for i := skipSpace(raw, 1); i < len(raw)-1; {
			t, end := scanValue(raw, i, 0)
			if !yield(t, raw[i:end]) {
				return
			}
			i = skipSpace(raw, skipSpace(raw, end)+1)
		}
	}
}
