package pgwire

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/pgwire/pgtypes"
	"github.com/penstock-io/penstock/internal/query"
)

// parameter has one type on the wire and another in SQL.
type parameter struct {
	oid     uint32
	sqlType string
}

var sqlTypes = map[uint32]string{
	pgtype.BoolOID: "BOOLEAN", pgtype.Int2OID: "SMALLINT", pgtype.Int4OID: "INTEGER", pgtype.Int8OID: "BIGINT", pgtype.OIDOID: "BIGINT",
	pgtype.Float4OID: "FLOAT", pgtype.Float8OID: "DOUBLE", pgtype.NumericOID: "DECIMAL(18,3)",
	pgtype.TextOID: "VARCHAR", pgtype.VarcharOID: "VARCHAR", pgtype.BPCharOID: "VARCHAR", pgtype.NameOID: "VARCHAR",
	pgtype.ByteaOID: "BLOB", pgtype.UUIDOID: "UUID", pgtype.JSONOID: "JSON", pgtype.JSONBOID: "JSON", pgtype.IntervalOID: "INTERVAL",
	pgtype.DateOID: "DATE", pgtype.TimeOID: "TIME", pgtype.TimestampOID: "TIMESTAMP", pgtype.TimestamptzOID: "TIMESTAMPTZ",
}

// sqlTypeOf returns "" for a type that is to be inferred.
func sqlTypeOf(oid uint32) string {
	if element := sqlTypes[pgtypes.ElementOf(oid)]; element != "" {
		return element + "[]"
	}
	return sqlTypes[oid]
}

func (p parameter) decode(types *pgtype.Map, format int16, sent []byte) (query.Value, error) {
	v, err := p.read(types, format, sent)
	if p.oid == pgtype.NumericOID && !v.Null {
		v.Type = exactType(v.Text)
	}
	return v, err
}

// exactType returns a type to which a numeric casts without rounding, if there is one.
func exactType(number string) string {
	whole, fraction, _ := strings.Cut(strings.TrimLeft(number, "+-"), ".")
	if digits := whole + fraction; len(digits) <= column.DecimalDigits && digits != "" && strings.Trim(digits, "0123456789") == "" {
		return fmt.Sprintf("DECIMAL(%d,%d)", len(digits), len(fraction))
	}
	return "DOUBLE"
}

func (p parameter) read(types *pgtype.Map, format int16, sent []byte) (query.Value, error) {
	v := query.Value{Type: p.sqlType, Null: sent == nil}
	switch {
	case v.Null:
		return v, nil
	case p.oid == pgtype.JSONBOID && format == pgproto3.BinaryFormat && len(sent) > 0:
		sent = sent[1:] // its version
		fallthrough
	case p.oid == pgtype.JSONOID, format == pgproto3.TextFormat && castsAlike(p.oid):
		v.Text = string(sent)
		return v, nil
	}
	if element := pgtypes.ElementOf(p.oid); element != 0 {
		return p.readArray(types, element, format, sent)
	}
	known, found := types.TypeForOID(p.oid)
	if !found {
		return v, errors.New("its type is not supported")
	}
	decoded, err := known.Codec.DecodeValue(types, p.oid, format, sent)
	if err == nil {
		v.Text, err = p.spell(decoded)
	}
	return v, err
}

func (p parameter) readArray(types *pgtype.Map, oid uint32, format int16, sent []byte) (query.Value, error) {
	var array pgtype.Array[any]
	if err := types.Scan(p.oid, format, sent, &array); err != nil {
		return query.Value{}, err
	} else if len(array.Dims) > 1 {
		return query.Value{}, errors.New("an array can have only one dimension")
	}
	element := parameter{oid, p.sqlType[:max(strings.LastIndexByte(p.sqlType, '['), 0)]}
	items, scale := make([]string, len(array.Elements)), 0
	for i, decoded := range array.Elements {
		text, err := element.spell(decoded)
		if err != nil {
			return query.Value{}, err
		}
		_, fraction, _ := strings.Cut(text, ".")
		items[i], scale = string(query.Value{Type: element.sqlType, Text: text, Null: decoded == nil}.AppendJSON(nil)), max(scale, len(fraction))
	}
	if oid == pgtype.NumericOID {
		element.sqlType = fmt.Sprintf("DECIMAL(%d,%d)", column.DecimalDigits, scale)
	}
	return query.Value{Type: element.sqlType + "[]", Text: "[" + strings.Join(items, ",") + "]"}, nil
}

// castsAlike reports whether DuckDB reads a type's text as PostgreSQL does. It would round 1.5 to make an integer.
func castsAlike(oid uint32) bool {
	return oid != pgtype.ByteaOID && oid != pgtype.BoolOID && oid != pgtype.Int2OID && oid != pgtype.Int4OID && oid != pgtype.Int8OID &&
		pgtypes.ElementOf(oid) == 0
}

// spell returns the text of a query.Value.
func (p parameter) spell(decoded any) (string, error) {
	switch v := decoded.(type) {
	case []byte:
		return string(duck.AppendBlob(nil, v)), nil
	case [16]byte:
		return uuid.UUID(v).String(), nil
	case time.Time:
		if strings.HasPrefix(p.sqlType, "DATE") {
			return v.Format(time.DateOnly), nil
		}
		return v.UTC().Format(time.RFC3339Nano), nil
	case pgtype.Interval:
		return fmt.Sprintf("%d months %d days %d microseconds", v.Months, v.Days, v.Microseconds), nil
	case driver.Valuer: // a numeric or a time of day
		text, err := v.Value()
		return fmt.Sprint(text), err
	default:
		return fmt.Sprint(v), nil
	}
}
