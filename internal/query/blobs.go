package query

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query/lex"
)

// A result's JSON spells a BLOB with \x escapes, and a table reads one from a message as base64.

// blobType is the tokens of a SQL type that has a BLOB in it. It is nil for any other.
type blobType []lex.Token

func blobTypeOf(sqlType string) blobType {
	if !strings.Contains(sqlType, "BLOB") { // which is quicker to find out
		return nil
	}
	return blobType(slices.Collect(lex.Tokens(sqlType))).orNil()
}

func (t blobType) orNil() blobType {
	if !slices.ContainsFunc(t, func(word lex.Token) bool { return word.Is("BLOB") }) {
		return nil
	}
	return t
}

// appendBase64 appends the JSON of a value of the type, with its BLOBs as base64.
func (t blobType) appendBase64(dst, value []byte) []byte {
	var text string
	switch {
	case len(t) == 1 && value[0] == '"' && json.Unmarshal(value, &text) == nil:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), duck.ParseBlob([]byte(text))), '"')
	case len(t) < 2 || value[0] != '[' && value[0] != '{':
		return append(dst, value...)
	}
	items := json.NewDecoder(bytes.NewReader(value))
	_, _ = items.Token() // the value is known to be JSON
	for dst = append(dst, value[0]); items.More(); {
		var key string
		if value[0] == '{' {
			token, _ := items.Token()
			key, _ = token.(string)
			dst = append(duck.AppendJSONString(dst, []byte(key)), ':')
		}
		var item json.RawMessage
		if items.Decode(&item) != nil {
			break
		}
		if dst = t.member(key).orNil().appendBase64(dst, item); items.More() {
			dst = append(dst, ',')
		}
	}
	closing, _ := items.Token()
	return fmt.Append(dst, closing)
}

// member returns the type of a list's elements, of a map's values, or of a struct's field.
func (t blobType) member(key string) blobType {
	if end := len(t) - 1; t[end].Is("]") {
		for end > 0 && !t[end].Is("[") {
			end--
		}
		return t[:end]
	}
	for i, part := range t.arguments() {
		if name, _ := part[0].Name(); t[0].Is("STRUCT") && name == key {
			return part[1:]
		} else if t[0].Is("MAP") && i == 1 {
			return part
		}
	}
	return nil
}

// arguments returns what lies between the commas in the type's brackets.
func (t blobType) arguments() (parts []blobType) {
	depth, start := 0, 2
	for i, word := range t {
		if depth == 1 && i > start && (word.Is(",") || word.Is(")")) {
			parts, start = append(parts, t[start:i]), i+1
		}
		if word.Is("(") {
			depth++
		} else if word.Is(")") {
			depth--
		}
	}
	return parts
}
