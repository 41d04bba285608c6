package input

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Key returns a field of a JSON message: a string's text, nil for null, and
// anything else as it is spelled. Dots in field lead into nested objects.
func (m Message) Key(field string) ([]byte, error) {
	value, ok := lookup(m.Value, field)
	switch {
	case !ok:
		return nil, fmt.Errorf("line %d: the message has no field %q to use as its key", m.Line, field)
	case string(value) == "null":
		return nil, nil
	case value[0] != '"':
		return value, nil
	}
	var key string
	err := json.Unmarshal(value, &key)
	return []byte(key), err
}

func lookup(object []byte, path string) ([]byte, bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return nil, false
	}
	if value, ok := fields[path]; ok {
		return value, true
	}
	if outer, rest, nested := strings.Cut(path, "."); nested {
		return lookup(fields[outer], rest)
	}
	return nil, false
}
