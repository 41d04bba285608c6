package expand

import (
	"bytes"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	codeUnitBytes = len(`\u0000`)
	hexDigits     = "0123456789abcdef"
)

// codeUnit reads the \uXXXX at the start of data, or returns -1.
func codeUnit(data []byte) rune {
	if len(data) < codeUnitBytes || data[0] != '\\' || data[1] != 'u' {
		return -1
	}
	var unit rune
	for _, c := range data[2:codeUnitBytes] {
		switch {
		case isDigit(c):
			unit = unit<<4 | rune(c-'0')
		case (c|lowerCase)-'a' < 6:
			unit = unit<<4 | rune((c|lowerCase)-'a'+10)
		default:
			return -1
		}
	}
	return unit
}

// readEscape reads the well-formed escape at the start of data. Half a
// surrogate pair reads as U+FFFD, with whole false.
func readEscape(data []byte) (r rune, size int, whole bool) {
	if data[1] != 'u' {
		return rune("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, data[1])]), 2, true
	}
	if r = codeUnit(data); !utf16.IsSurrogate(r) {
		return r, codeUnitBytes, true
	}
	if r = utf16.DecodeRune(r, codeUnit(data[codeUnitBytes:])); r != utf8.RuneError {
		return r, 2 * codeUnitBytes, true
	}
	return r, codeUnitBytes, false
}

// appendUnescaped appends the text that the inside of a JSON string stands for.
func appendUnescaped(dst, inside []byte) []byte {
	for {
		i := bytes.IndexByte(inside, '\\')
		if i < 0 {
			return append(dst, inside...)
		}
		r, size, _ := readEscape(inside[i:])
		dst = utf8.AppendRune(append(dst, inside[:i]...), r)
		inside = inside[i+size:]
	}
}

// appendJSON appends a JSON value as it was spelled, but for halves of
// surrogate pairs, for which SQL's JSON functions would fail the whole query.
func appendJSON(dst, raw []byte) []byte {
	for {
		i := bytes.IndexByte(raw, '\\')
		if i < 0 {
			return append(dst, raw...)
		}
		_, size, whole := readEscape(raw[i:])
		if whole {
			dst = append(dst, raw[:i+size]...)
		} else {
			dst = append(append(dst, raw[:i]...), `\ufffd`...)
		}
		raw = raw[i+size:]
	}
}

// appendQuoted appends text, which is UTF-8, as a JSON string.
func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		i := skipPlain(text, 0)
		dst = append(dst, text[:i]...)
		switch c := peek(text, i); {
		case i == len(text):
			return append(dst, '"')
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		default:
			dst = append(dst, '\\', c)
		}
		text = text[i+1:]
	}
}
