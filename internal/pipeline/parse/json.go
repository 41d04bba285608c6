package parse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

const (
	maxFields = 4096
	jsonSpace = " \t\r\n"
)

// NewJSON returns a parser for a JSON object, whose members become fields. Of a repeated key, the last value counts.
func NewJSON() Parser {
	known := names{}
	return func(b *record.Batch, r *record.Record, data []byte) error {
		data = bytes.Trim(bytes.TrimPrefix(data, []byte(byteOrderMark)), jsonSpace)
		if err := checkObject(data); err != nil {
			return err
		}
		for rest := skipPunctuation(data[1:]); rest[0] != '}'; {
			var name, value []byte
			name, rest = cutValue(rest)
			value, rest = cutValue(rest)
			if len(r.Fields) >= maxFields {
				return fmt.Errorf("the object has more than %d keys", maxFields)
			}
			r.Set(known.of(unquote(b, name)), valueOf(b, value))
		}
		return nil
	}
}

func checkObject(data []byte) error {
	switch {
	case !json.Valid(data):
		failure, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
		return fmt.Errorf("not JSON: at byte %d, %w", failure.Offset, failure)
	case data[0] != '{':
		return errors.New("the JSON is not an object")
	case !utf8.Valid(data):
		return errNotUTF8
	}
	return nil
}

// cutValue splits valid JSON after its first value, and drops the comma or colon there.
func cutValue(data []byte) (value, rest []byte) {
	depth := 0
	for i := 0; ; i++ {
		switch data[i] {
		case '"':
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return data[:i], data[i:]
			}
			depth--
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return data[:i], skipPunctuation(data[i:])
			}
		}
	}
}

func skipPunctuation(data []byte) []byte {
	for data[0] <= ' ' || data[0] == ',' || data[0] == ':' {
		data = data[1:]
	}
	return data
}

func valueOf(b *record.Batch, spelled []byte) record.Value {
	switch spelled[0] {
	case '"':
		return record.Text(unquote(b, spelled))
	case 't', 'f':
		return record.Bool(spelled[0] == 't')
	case 'n':
		return record.Value{}
	default:
		return record.JSON(spelled)
	}
}

func unquote(b *record.Batch, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	return b.String(text).Data()
}

// names keeps the strings of keys that have been seen, so that they are not made again.
type names map[string]string

func (n names) of(key []byte) string {
	const maxKeyBytes = 256
	name, ok := n[string(key)]
	if !ok {
		if len(n) == maxFields {
			clear(n)
		}
		if name = string(key); len(key) <= maxKeyBytes {
			n[name] = name
		}
	}
	return name
}
