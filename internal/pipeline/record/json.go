package record

import (
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"
)

// AppendObject appends fields as a JSON object.
func AppendObject(dst []byte, fields []Field) []byte {
	dst = append(dst, '{')
	for i := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendQuoted(dst, []byte(fields[i].Name)), ':')
		dst = fields[i].Value.AppendJSON(dst)
	}
	return append(dst, '}')
}

// AppendJSON appends the value as JSON. That has no NaN or infinity, so they become strings.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case KindBool:
		return strconv.AppendBool(dst, v.Bool())
	case KindInt:
		return strconv.AppendInt(dst, v.Int(), 10)
	case KindFloat:
		return AppendFloat(dst, v.Float(), 64)
	case KindText:
		return AppendQuoted(dst, v.data)
	case KindBytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.data), '"')
	case KindJSON:
		return append(dst, v.data...)
	default:
		return append(dst, "null"...)
	}
}

// AppendFloat appends the shortest JSON that reads back as f, in a float of 32 or 64 bits.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f), math.IsInf(f, 0):
		return append(strconv.AppendFloat(append(dst, '"'), f, 'g', -1, bits), '"')
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}

// AppendQuoted appends text as a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func AppendQuoted(dst, text []byte) []byte {
	const digits = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(text); {
		c := text[i]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			i++
			continue
		}
		if _, size := utf8.DecodeRune(text[i:]); size > 1 {
			i += size
			continue
		}
		dst = append(dst, text[start:i]...)
		switch {
		case c == '"', c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		default:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
		i++
		start = i
	}
	return append(append(dst, text[start:]...), '"')
}
