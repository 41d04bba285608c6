// Package cloudevent turns CloudEvents 1.0 into records and back. A record holds one as
// Kafka's binding does in binary mode: the data is its value, and each attribute a header ce_NAME.
package cloudevent

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/batch"
)

// The content types of one event, and of an array of them.
const (
	ContentType      = "application/cloudevents+json"
	BatchContentType = "application/cloudevents-batch+json"
)

// The attributes that a record keeps in other places.
const (
	TypeOfData = "datacontenttype"
	Key        = "partitionkey"
)

const (
	headerPrefix, typeHeader = "ce_", "content-type"
	version, jsonType        = "1.0", "application/json"
)

var attributeName = regexp.MustCompile(`^[a-z0-9]+$`)

// Attributes are an event's, as text.
type Attributes map[string]string

// Check returns why the attributes are not an event's, or nil.
func (a Attributes) Check() error {
	if a["specversion"] != version || a["id"] == "" || a["source"] == "" || a["type"] == "" {
		return errors.New(`a CloudEvent needs an id, a source, a type and the specversion "1.0"`)
	}
	if _, err := time.Parse(time.RFC3339Nano, a["time"]); err != nil && a["time"] != "" {
		return fmt.Errorf("the time %.40q is not RFC 3339", a["time"])
	}
	for name := range a {
		if !attributeName.MatchString(name) || name == "data" {
			return fmt.Errorf("%.40q cannot name an attribute, which takes lower-case letters and digits", name)
		}
	}
	return nil
}

// Record returns the event with that data. It has the event's time, or else now.
func (a Attributes) Record(data []byte, now time.Time) (batch.Record, error) {
	r := batch.Record{Timestamp: now.UnixMilli(), Value: data}
	if at, err := time.Parse(time.RFC3339Nano, a["time"]); err == nil && at.UnixMilli() >= 0 {
		r.Timestamp = at.UnixMilli()
	}
	if key, keyed := a[Key]; keyed {
		r.Key = []byte(key)
	}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		header := headerPrefix + name
		if name == TypeOfData {
			header = typeHeader
		}
		r.Headers = append(r.Headers, batch.Header{Key: []byte(header), Value: []byte(a[name])})
	}
	return r, a.Check()
}

// isJSON holds too if there is no type.
func isJSON(contentType string) bool {
	media, _, _ := mime.ParseMediaType(contentType)
	return contentType == "" || strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")
}

// Parse reads an event in the JSON format.
func Parse(event []byte, now time.Time) (batch.Record, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(event, &fields); err != nil {
		return batch.Record{}, fmt.Errorf("a CloudEvent must be a JSON object: %w", err)
	}
	a := Attributes{}
	for name, value := range fields {
		if name != "data" && name != "data_base64" && string(value) != "null" {
			a[name] = Text(value)
		}
	}
	data := []byte(fields["data"])
	if encoded := fields["data_base64"]; encoded != nil {
		if data != nil || json.Unmarshal(encoded, &data) != nil || encoded[0] == '[' {
			return batch.Record{}, errors.New("data_base64 must be base64, and cannot go with data")
		}
	} else if data != nil && !isJSON(a[TypeOfData]) {
		data = []byte(Text(data))
	}
	return a.Record(data, now)
}

// Text returns what a JSON string holds, or any other JSON as it is.
func Text(value json.RawMessage) string {
	var text string
	if len(value) == 0 || value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// Of returns a record as an event in the JSON format. One that holds an event keeps its
// attributes, any other takes the defaults, and its other headers are JSON in kafkaheaders.
func Of(r batch.Record, defaults Attributes) map[string]any {
	own, others := Attributes{}, map[string]string{}
	for _, h := range r.Headers {
		if name, found := strings.CutPrefix(string(h.Key), headerPrefix); found {
			own[name] = string(h.Value)
		}
	}
	if own.Check() != nil {
		clear(own)
	}
	event := map[string]any{"specversion": version}
	if r.Timestamp >= 0 && time.UnixMilli(r.Timestamp).Year() <= 9999 {
		event["time"] = time.UnixMilli(r.Timestamp).UTC().Format(time.RFC3339Nano)
	}
	for _, h := range r.Headers {
		switch name := string(h.Key); {
		case name == typeHeader:
			own[TypeOfData] = string(h.Value)
		case !strings.HasPrefix(name, headerPrefix) || own["id"] == "":
			others[name] = textOrBase64(h.Value)
		}
	}
	for _, attributes := range []Attributes{defaults, own} {
		for name, value := range attributes {
			event[name] = value
		}
	}
	if len(others) > 0 {
		encoded, _ := json.Marshal(others) // of text alone
		event["kafkaheaders"] = string(encoded)
	}
	if r.Key != nil {
		event[Key] = textOrBase64(r.Key)
	}
	setData(event, r.Value, own[TypeOfData])
	return event
}

func setData(event map[string]any, data []byte, contentType string) {
	switch isText := utf8.Valid(data); {
	case data == nil:
	case isText && isJSON(contentType) && json.Valid(data):
		event["data"], event[TypeOfData] = json.RawMessage(data), cmp.Or(contentType, jsonType)
	case isText && (contentType == "" || !isJSON(contentType)):
		event["data"], event[TypeOfData] = string(data), cmp.Or(contentType, "text/plain")
	default:
		event["data_base64"], event[TypeOfData] = data, cmp.Or(contentType, "application/octet-stream")
	}
}

func textOrBase64(bytes []byte) string {
	if utf8.Valid(bytes) {
		return string(bytes)
	}
	return "base64:" + base64.StdEncoding.EncodeToString(bytes)
}
