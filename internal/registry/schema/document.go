package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// object is a JSON object that remembers the order of its keys, which becomes
// the order of a table's columns.
type object struct {
	keys   []string
	values map[string]any
}

func (o *object) text(key string) string {
	text, _ := o.values[key].(string)
	return text
}

// readDocument parses JSON into *object, []any, json.Number, string, bool and nil.
func readDocument(text string) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\uFEFF")))
	decoder.UseNumber()
	value, err := readValue(decoder, 0)
	if err != nil {
		return nil, fmt.Errorf("its JSON is wrong at byte %d: %w", decoder.InputOffset(), err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("text follows its JSON, at byte %d", decoder.InputOffset())
	}
	return value, nil
}

func readValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested over %d levels", maxDepth)
	}
	token, err := decoder.Token()
	switch token {
	case json.Delim('['):
		list := []any{}
		for decoder.More() {
			item, err := readValue(decoder, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = decoder.Token()
		return list, err
	case json.Delim('{'):
		return readObject(decoder, depth)
	}
	return token, err
}

func readObject(decoder *json.Decoder, depth int) (*object, error) {
	o := &object{values: map[string]any{}}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, again := o.values[key]; !again {
			o.keys = append(o.keys, key)
		}
		if o.values[key], err = readValue(decoder, depth+1); err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return o, err
}

// sorted spells a document with no spaces and its keys in order.
func sorted(document any) string {
	text, err := json.Marshal(plain(document))
	if err != nil {
		panic(fmt.Sprintf("encode a parsed document: %v", err))
	}
	return string(text)
}

// plain replaces objects with maps.
func plain(value any) any {
	switch value := value.(type) {
	case *object:
		values := make(map[string]any, len(value.values))
		for key, v := range value.values {
			values[key] = plain(v)
		}
		return values
	case []any:
		items := make([]any, len(value))
		for i, v := range value {
			items[i] = plain(v)
		}
		return items
	}
	return value
}
