package duck

import (
	"encoding/hex"

	api "github.com/duckdb/duckdb-go-bindings"
)

// Cell is one value of a result, for a protocol that has encodings of its own. It is valid until Next.
type Cell struct {
	reader *reader
	row    int
}

// Cell returns a column of the current row.
func (r *Rows) Cell(column int) Cell { return Cell{r.readers[column], r.row} }

// IsNull reports whether the value is NULL. If so, nothing else may be asked of it.
func (c Cell) IsNull() bool { return c.reader.isNull(c.row) }

// AppendText is as for Rows.
func (c Cell) AppendText(dst []byte) []byte { return c.reader.appendText(dst, c.row) }

// AppendJSON is as for Rows.
func (c Cell) AppendJSON(dst []byte) []byte { return c.reader.appendJSON(dst, c.row) }

// Int returns a BOOLEAN or an integer that fits 64 signed bits, a DATE in days
// from 1970, or a time or a timestamp in microseconds. The largest and the
// smallest values of the last three stand for the infinities.
func (c Cell) Int() int64 {
	r, row := c.reader, c.row
	switch r.id {
	case api.TypeBoolean, api.TypeUTinyInt:
		return int64(*at[uint8](r, row))
	case api.TypeUSmallInt:
		return int64(*at[uint16](r, row))
	case api.TypeUInteger:
		return int64(*at[uint32](r, row))
	case api.TypeTinyInt:
		return int64(*at[int8](r, row))
	case api.TypeSmallInt:
		return int64(*at[int16](r, row))
	case api.TypeInteger, api.TypeDate, api.TypeSQLNull:
		return int64(*at[int32](r, row))
	}
	v := *at[int64](r, row)
	switch {
	case v == Infinity || v == -Infinity:
		return v
	case r.id == api.TypeTimestampS:
		return v * 1e6
	case r.id == api.TypeTimestampMS:
		return v * 1e3
	case r.id == api.TypeTimestampNS || r.id == api.TypeTimeNS:
		return v / 1e3
	}
	return v
}

// Infinity is the timestamp after all others.
const Infinity = 1<<63 - 1

// Float returns a FLOAT or a DOUBLE.
func (c Cell) Float() float64 {
	if c.reader.id == api.TypeFloat {
		return float64(*at[float32](c.reader, c.row))
	}
	return *at[float64](c.reader, c.row)
}

// Bytes returns a BLOB, or the sixteen bytes of a UUID.
func (c Cell) Bytes() []byte {
	if c.reader.id == api.TypeUUID {
		return at[int128](c.reader, c.row).uuid()
	}
	return at[duckString](c.reader, c.row).bytes()
}

// Interval returns the parts of an INTERVAL.
func (c Cell) Interval() (months, days int32, micros int64) {
	v := at[interval](c.reader, c.row)
	return v.months, v.days, v.micros
}

// Len returns the length of a list or an array.
func (c Cell) Len() int { return int(c.reader.entry(c.row).length) }

// Element returns one of those.
func (c Cell) Element(i int) Cell {
	return Cell{c.reader.children[0], int(c.reader.entry(c.row).offset) + i}
}

// entry returns where the elements of a list, a map or an array lie.
func (r *reader) entry(row int) listEntry {
	if r.id == api.TypeArray {
		return listEntry{uint64(row * r.length), uint64(r.length)}
	}
	return *at[listEntry](r, row)
}

// AppendBlob appends bytes as the text that casts to them: printable ASCII, and \xNN for the rest.
func AppendBlob(dst, blob []byte) []byte {
	for _, c := range blob {
		if c < ' ' || c > '~' || c == '\\' {
			dst = append(dst, '\\', 'x', hexDigits[c>>4], hexDigits[c&0xf])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// ParseBlob is the reverse of AppendBlob.
func ParseBlob(text []byte) []byte {
	const escapeBytes = len(`\xNN`)
	blob := make([]byte, 0, len(text))
	for len(text) > 0 {
		if len(text) >= escapeBytes && text[0] == '\\' {
			if longer, err := hex.AppendDecode(blob, text[2:escapeBytes]); err == nil {
				blob, text = longer, text[escapeBytes:]
				continue
			}
		}
		blob, text = append(blob, text[0]), text[1:]
	}
	return blob
}
