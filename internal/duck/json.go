package duck

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	api "github.com/duckdb/duckdb-go-bindings"
)

func (r *reader) appendJSON(dst []byte, row int) []byte {
	if r.isNull(row) {
		return append(dst, "null"...)
	}
	switch r.id {
	case api.TypeVarchar:
		if r.isJSON {
			return appendDocument(dst, at[duckString](r, row).bytes())
		}
		return AppendJSONString(dst, at[duckString](r, row).bytes())
	case api.TypeList, api.TypeArray:
		entry := r.entry(row)
		return r.children[0].appendElements(dst, int(entry.offset), int(entry.length))
	case api.TypeMap:
		return r.appendMap(dst, row)
	case api.TypeStruct:
		return r.appendStruct(dst, row)
	case api.TypeUnion:
		return r.children[1+int(*at[uint8](r.children[0], row))].appendJSON(dst, row)
	}
	start := len(dst)
	dst = r.scalar.append(dst, r, row)
	if r.scalar.form == bare || r.scalar.form == bareIfFinite && isDigit(dst[len(dst)-1]) {
		return dst
	}
	return quoteFrom(dst, start)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// appendDocument appends a JSON value on one line. DuckDB's JSON is laxer than
// the standard (NaN, trailing commas); such a value becomes a string.
func appendDocument(dst, document []byte) []byte {
	out := bytes.NewBuffer(dst)
	if json.Compact(out, document) != nil {
		return AppendJSONString(dst, document)
	}
	return out.Bytes()
}

func (r *reader) appendElements(dst []byte, first, count int) []byte {
	dst = append(dst, '[')
	for i := range count {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = r.appendJSON(dst, first+i)
	}
	return append(dst, ']')
}

func (r *reader) appendMap(dst []byte, row int) []byte {
	entry, keys, values := at[listEntry](r, row), r.children[0].children[0], r.children[0].children[1]
	dst = append(dst, '{')
	for i := range int(entry.length) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = quoteFrom(keys.appendText(dst, int(entry.offset)+i), len(dst))
		dst = values.appendJSON(append(dst, ':'), int(entry.offset)+i)
	}
	return append(dst, '}')
}

// appendStruct appends an object, or an array if the fields have no names, as in (1, 'a').
func (r *reader) appendStruct(dst []byte, row int) []byte {
	named, brackets := r.names[0] != "", "[]"
	if named {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, child := range r.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if named {
			dst = append(AppendJSONString(dst, []byte(r.names[i])), ':')
		}
		dst = child.appendJSON(dst, row)
	}
	return append(dst, brackets[1])
}

// quoteFrom turns dst[start:] into a JSON string.
func quoteFrom(dst []byte, start int) []byte {
	if slices.ContainsFunc(dst[start:], needsEscape) {
		return AppendJSONString(dst[:start], slices.Clone(dst[start:]))
	}
	return append(slices.Insert(dst, start, '"'), '"')
}

func needsEscape(c byte) bool { return c < ' ' || c == '"' || c == '\\' }

// AppendJSONString appends text as a JSON string, escaping only what it must.
func AppendJSONString(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	dst = append(dst, '"')
	start := 0
	for i, c := range text {
		if !needsEscape(c) {
			continue
		}
		dst, start = append(dst, text[start:i]...), i+1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		}
	}
	return append(append(dst, text[start:]...), '"')
}
