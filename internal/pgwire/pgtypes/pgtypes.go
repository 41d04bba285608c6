// Package pgtypes gives each of DuckDB's types the nearest of PostgreSQL's, and
// writes values in its text and binary forms. A list of single values is an
// array, any other nested value is json, and what has no match is text.
package pgtypes

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-io/penstock/internal/duck"
)

// encoder appends a value that is not NULL.
type encoder func(dst []byte, cell duck.Cell) []byte

// Type is one of PostgreSQL's.
type Type struct {
	OID, ArrayOID uint32
	// Name is as in pg_type, and Spelling as psql shows it.
	Name, Spelling string
	// Modifier has a numeric's precision and scale, and is otherwise -1.
	Modifier int32

	text, binary encoder
}

var (
	boolean     = Type{pgtype.BoolOID, pgtype.BoolArrayOID, "bool", "boolean", -1, boolText, wholeBinary(1)}
	int2        = Type{pgtype.Int2OID, pgtype.Int2ArrayOID, "int2", "smallint", -1, plainText, wholeBinary(2)}
	int4        = Type{pgtype.Int4OID, pgtype.Int4ArrayOID, "int4", "integer", -1, plainText, wholeBinary(4)}
	int8        = Type{pgtype.Int8OID, pgtype.Int8ArrayOID, "int8", "bigint", -1, plainText, wholeBinary(8)}
	float4      = Type{pgtype.Float4OID, pgtype.Float4ArrayOID, "float4", "real", -1, plainText, float4Binary}
	float8      = Type{pgtype.Float8OID, pgtype.Float8ArrayOID, "float8", "double precision", -1, plainText, float8Binary}
	numeric     = Type{pgtype.NumericOID, pgtype.NumericArrayOID, "numeric", "numeric", -1, plainText, numericBinary}
	text        = Type{pgtype.TextOID, pgtype.TextArrayOID, "text", "text", -1, plainText, plainText}
	bytea       = Type{pgtype.ByteaOID, pgtype.ByteaArrayOID, "bytea", "bytea", -1, byteaText, bytesBinary}
	uuid        = Type{pgtype.UUIDOID, pgtype.UUIDArrayOID, "uuid", "uuid", -1, plainText, bytesBinary}
	json        = Type{pgtype.JSONOID, pgtype.JSONArrayOID, "json", "json", -1, jsonText, jsonText}
	date        = Type{pgtype.DateOID, pgtype.DateArrayOID, "date", "date", -1, plainText, dateBinary}
	timeOfDay   = Type{pgtype.TimeOID, pgtype.TimeArrayOID, "time", "time without time zone", -1, plainText, wholeBinary(8)}
	timestamp   = Type{pgtype.TimestampOID, pgtype.TimestampArrayOID, "timestamp", "timestamp without time zone", -1, timestampText(""), timestampBinary}
	timestamptz = Type{pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, "timestamptz", "timestamp with time zone", -1, timestampText("+00"), timestampBinary}
	interval    = Type{pgtype.IntervalOID, pgtype.IntervalArrayOID, "interval", "interval", -1, intervalText, intervalBinary}
)

// Scalars are all the types that a result can have, apart from their arrays.
var Scalars = []Type{boolean, bytea, int8, int2, int4, text, json, float4, float8, date, timeOfDay, timestamp, timestamptz, interval, numeric, uuid}

var bySQL = map[string]Type{
	"BOOLEAN": boolean, "TINYINT": int2, "UTINYINT": int2, "SMALLINT": int2, "USMALLINT": int4, "INTEGER": int4, "UINTEGER": int8, "BIGINT": int8,
	"UBIGINT": numeric, "HUGEINT": numeric, "UHUGEINT": numeric, "BIGNUM": numeric, "FLOAT": float4, "DOUBLE": float8,
	"BLOB": bytea, "UUID": uuid, "JSON": json, "DATE": date, "TIME": timeOfDay, "TIME_NS": timeOfDay, "INTERVAL": interval,
	"TIMESTAMP": timestamp, "TIMESTAMP_S": timestamp, "TIMESTAMP_MS": timestamp, "TIMESTAMP_NS": timestamp, "TIMESTAMPTZ": timestamptz,
}

// Of returns the type for one that SQL spells so.
func Of(sqlType string) Type {
	if t, found := bySQL[sqlType]; found {
		return t
	}
	var precision, scale int32
	if strings.HasSuffix(sqlType, "]") {
		element := Of(sqlType[:strings.LastIndexByte(sqlType, '[')])
		if element.ArrayOID == 0 || element.OID == json.OID {
			return json
		}
		return Type{element.ArrayOID, 0, "_" + element.Name, element.Spelling + "[]", -1, arrayText(element), arrayBinary(element)}
	} else if _, err := fmt.Sscanf(sqlType, "DECIMAL(%d,%d)", &precision, &scale); err == nil {
		const headerBytes = 4 // which PostgreSQL adds to a modifier
		t := numeric
		t.Modifier, t.Spelling = precision<<16|scale+headerBytes, fmt.Sprintf("numeric(%d,%d)", precision, scale)
		return t
	} else if strings.HasSuffix(sqlType, ")") {
		return json
	}
	return text
}

// ElementOf returns the type of an array's elements, or zero for any other type.
func ElementOf(oid uint32) uint32 {
	switch oid { // only parameters have these
	case pgtype.VarcharArrayOID:
		return pgtype.VarcharOID
	case pgtype.OIDArrayOID:
		return pgtype.OIDOID
	}
	for _, t := range Scalars {
		if t.ArrayOID == oid {
			return t.OID
		}
	}
	return 0
}
