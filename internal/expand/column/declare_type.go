package column

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ParseType reads a type as SQL spells it.
func ParseType(text string) (Type, error) {
	l := &lexer{rest: text}
	t, err := l.typ(0)
	if err == nil && !l.done() {
		err = l.expected("the end of the type")
	}
	return t, err
}

var errTypeTooDeep = fmt.Errorf("the type is nested more than %d levels deep", MaxTypeDepth)

const maxArraySize = 100_000 // DuckDB's

func (l *lexer) typ(depth int) (t Type, err error) {
	if depth > MaxTypeDepth {
		return t, errTypeTooDeep
	}
	for t, err = l.baseType(depth); err == nil && l.take("["); {
		switch {
		case depth+t.depth() >= MaxTypeDepth:
			err = errTypeTooDeep
		case l.take("]"):
			t = ListOf(t)
		case t.Kind != Float:
			err = fmt.Errorf("only FLOAT arrays have a fixed size; write %s[] for a list", t)
		default:
			var size int
			size, err = l.number("the array's size", 1, maxArraySize)
			if t = FloatArray(size); err == nil {
				err = l.need("]")
			}
		}
	}
	return t, err
}

func (t Type) depth() (levels int) {
	for _, f := range t.Fields {
		levels = max(levels, 1+f.Type.depth())
	}
	return levels
}

var kindsByName = func() map[string]Kind {
	kinds := map[string]Kind{
		"BOOL": Boolean, "INT": Integer, "INT2": SmallInt, "INT4": Integer, "INT8": BigInt, "LONG": BigInt, "UINT64": UBigInt,
		"NUMERIC": Decimal, "REAL": Float, "FLOAT4": Float, "FLOAT8": Double, "DATETIME": LocalTimestamp,
		"TEXT": Varchar, "STRING": Varchar, "CHAR": Varchar, "BYTEA": Blob, "BYTES": Blob, "BINARY": Blob, "VARBINARY": Blob,
		"JSONB": JSON, "ROW": Struct,
	}
	for kind, name := range kindNames {
		kinds[name] = Kind(kind)
	}
	return kinds
}()

func (l *lexer) baseType(depth int) (t Type, err error) {
	word := l.word()
	if word == "" {
		return t, l.expected("a type")
	}
	if unit := unitsByType[strings.ToUpper(word)]; unit != 0 {
		return Type{Kind: LocalTimestamp, Unit: unit}, nil
	}
	switch t.Kind = kindsByName[strings.ToUpper(word)]; t.Kind {
	case 0:
		err = fmt.Errorf("there is no type %s; the types are BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, UBIGINT, DECIMAL(p,s), "+
			"FLOAT, DOUBLE, VARCHAR, BLOB, UUID, JSON, DATE, TIME, TIMESTAMP, TIMESTAMPTZ, TIMESTAMP_NS, STRUCT(...), MAP(k, v), lists such as BIGINT[], and FLOAT[n]", word)
	case Double:
		l.take("PRECISION")
	case Varchar:
		if l.take("(") { // as in DuckDB, a length limits nothing
			if _, err = l.number("the length", 1, 1<<30); err == nil {
				err = l.need(")")
			}
		}
	case LocalTimestamp:
		if l.take("WITH") {
			t.Kind, err = Timestamp, l.need("TIME", "ZONE")
		} else if l.take("WITHOUT") {
			err = l.need("TIME", "ZONE")
		}
	case Decimal:
		return l.inBrackets("DECIMAL(12,2)", l.decimal)
	case Struct:
		return l.inBrackets("STRUCT(a BIGINT, b VARCHAR)", func() (Type, error) { return l.structFields(depth + 1) })
	case Map:
		return l.inBrackets("MAP(VARCHAR, BIGINT)", func() (Type, error) { return l.mapTypes(depth + 1) })
	case List, Array:
		return l.inBrackets("LIST(BIGINT)", func() (Type, error) {
			element, err := l.typ(depth + 1)
			return ListOf(element), err
		})
	default:
	}
	if err == nil && l.take("UNIT") {
		t.Unit, err = l.unit(t)
	}
	return t, err
}

var (
	unitsByType = map[string]time.Duration{"TIMESTAMP_S": time.Second, "TIMESTAMP_MS": time.Millisecond, "TIMESTAMP_US": time.Microsecond}
	unitsByName = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
)

func (l *lexer) unit(of Type) (time.Duration, error) {
	if !slices.Contains([]Kind{Date, Time, LocalTimestamp, Timestamp, NanoTimestamp}, of.Kind) {
		return 0, fmt.Errorf("only dates and times have a UNIT, and %s does not", of)
	}
	before := *l
	name, quoted := l.quoted(`'"`)
	if !quoted {
		name = l.word()
	}
	if unit := unitsByName[strings.ToLower(name)]; unit != 0 {
		return unit, nil
	}
	return 0, before.expected("s, ms, us or ns")
}

// inBrackets reads the arguments of a type, in round or angle brackets.
func (l *lexer) inBrackets(example string, inside func() (Type, error)) (Type, error) {
	closer := ")"
	if l.take("<") {
		closer = ">"
	} else if !l.take("(") {
		return Type{}, l.expected("arguments, as in " + example + ",")
	}
	t, err := inside()
	if err != nil {
		return t, err
	}
	return t, l.need(closer)
}

func (l *lexer) decimal() (Type, error) {
	precision, err := l.number("the precision", 1, DecimalDigits)
	scale := 0
	if err == nil && l.take(",") {
		scale, err = l.number("the scale", 0, precision)
	}
	return DecimalOf(precision, scale), err
}

func (l *lexer) structFields(depth int) (t Type, err error) {
	for names := NamesOf(nil); t.Kind == 0 || l.take(","); {
		var f Column
		if f.Name, err = l.name("a field's name"); err != nil {
			return t, err
		}
		if names.Claim(f.Name) != f.Name {
			return t, fmt.Errorf("field %s is declared twice (names ignore case)", f.Name)
		}
		l.take(":")
		if f.Type, err = l.typ(depth); err == nil && l.take("NOT") {
			f.Required, err = true, l.need("NULL")
		}
		if err != nil {
			return t, fmt.Errorf("field %s: %w", f.Name, err)
		}
		t = StructOf(append(t.Fields, f)...)
	}
	return t, nil
}

func (l *lexer) mapTypes(depth int) (Type, error) {
	key, err := l.typ(depth)
	if err != nil {
		return key, err
	}
	if !key.CanBeKey() {
		return key, errors.New("a map's keys must be VARCHAR, BOOLEAN or whole numbers")
	}
	if err := l.need(","); err != nil {
		return key, err
	}
	value, err := l.typ(depth)
	return MapOf(key, value), err
}

// CanBeKey reports whether a Map may have keys of this type.
func (t Type) CanBeKey() bool {
	switch t.Kind {
	case Varchar, Boolean, TinyInt, SmallInt, Integer, BigInt, UBigInt:
		return true
	default:
		return false
	}
}
