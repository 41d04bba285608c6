package expand

import (
	"encoding/binary"
	"math/bits"
)

// token is what kind of JSON value some bytes spell.
type token uint8

const (
	tokenNull token = iota
	tokenFalse
	tokenTrue
	tokenWhole    // a number with no point or exponent
	tokenFraction // any other number
	tokenString
	tokenEscaped // a string with a backslash in it
	tokenEmptyArray
	tokenArray
	tokenObject
)

// The scanning functions take the index at which something starts and return
// the index just past it. If it is malformed they return a negative number:
// the complement of the index of the fault, or tooDeep.
const tooDeep = -1 << 31

// peek returns the byte at i, or past the end a byte that no token starts with.
func peek(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

func skipSpace(data []byte, i int) int {
	for uint(i) < uint(len(data)) {
		if c := data[i]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			break
		}
		i++
	}
	return i
}

// scanValue checks a value that lies inside depth arrays and objects.
func scanValue(data []byte, i, depth int) (token, int) {
	switch peek(data, i) {
	case '"':
		return scanString(data, i)
	case 'n':
		return tokenNull, scanWord(data, i, "null")
	case 't':
		return tokenTrue, scanWord(data, i, "true")
	case 'f':
		return tokenFalse, scanWord(data, i, "false")
	case '[':
		if peek(data, skipSpace(data, i+1)) == ']' {
			return tokenEmptyArray, scanContainer(data, i, depth+1, ']')
		}
		return tokenArray, scanContainer(data, i, depth+1, ']')
	case '{':
		return tokenObject, scanContainer(data, i, depth+1, '}')
	}
	return scanNumber(data, i)
}

func scanWord(data []byte, i int, word string) int {
	if !hasPrefix(data[i:], word) {
		return ^i
	}
	return i + len(word)
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// scanContainer checks an array or an object, which ends with closer.
func scanContainer(data []byte, i, depth int, closer byte) int {
	if depth > maxDepth {
		return tooDeep
	}
	if i = skipSpace(data, i+1); peek(data, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, _, i = scanKey(data, i); i < 0 {
				return i
			}
		}
		if _, i = scanValue(data, skipSpace(data, i), depth); i < 0 {
			return i
		}
		switch i = skipSpace(data, i); peek(data, i) {
		case closer:
			return i + 1
		case ',':
			i = skipSpace(data, i+1)
		default:
			return ^i
		}
	}
}

// scanKey checks a key and its colon, and returns what is between the quotes.
func scanKey(data []byte, i int) (key []byte, t token, end int) {
	if peek(data, i) != '"' {
		return nil, t, ^i
	}
	if t, end = scanString(data, i); end < 0 {
		return nil, t, end
	}
	colon := skipSpace(data, end)
	if peek(data, colon) != ':' {
		return nil, t, ^colon
	}
	return data[i+1 : end-1], t, colon + 1
}

func scanString(data []byte, i int) (token, int) {
	t := tokenString
	for i++; ; {
		switch i = skipPlain(data, i); peek(data, i) {
		case '"':
			return t, i + 1
		case '\\':
			t = tokenEscaped
			if i = scanEscape(data, i); i < 0 {
				return t, i
			}
		default:
			return t, ^i
		}
	}
}

// skipPlain finds the next quote, backslash or control character, eight bytes at a time.
func skipPlain(data []byte, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		// Subtracting n sets the top bit of the first ASCII byte that is below n.
		below := ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)
		if found := below &^ word & tops; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
		i++
	}
	return i
}

func scanEscape(data []byte, i int) int {
	switch peek(data, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		if codeUnit(data[i:]) >= 0 {
			return i + codeUnitBytes
		}
	}
	return ^i
}

func scanNumber(data []byte, i int) (token, int) {
	t := tokenWhole
	if peek(data, i) == '-' {
		i++
	}
	if peek(data, i) == '0' {
		i++
	} else {
		i = scanDigits(data, i)
	}
	if peek(data, i) == '.' {
		t, i = tokenFraction, scanDigits(data, i+1)
	}
	if peek(data, i)|lowerCase == 'e' {
		if sign := peek(data, i+1); sign == '+' || sign == '-' {
			i++
		}
		t, i = tokenFraction, scanDigits(data, i+1)
	}
	return t, i
}

// lowerCase is the bit that makes an ASCII letter lower case.
const lowerCase = 0x20

func isDigit(c byte) bool { return c-'0' <= 9 }

// scanDigits checks for one digit or more.
func scanDigits(data []byte, start int) int {
	i := start
	for uint(i) < uint(len(data)) && isDigit(data[i]) {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}
