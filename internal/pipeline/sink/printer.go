package sink

import (
	"bytes"
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// Printer writes a line of JSON for each message, with its topic, key, headers
// and value. A value that is a JSON object is shown as one. Bytes that are not
// UTF-8 are in base64, under a name that ends in _base64.
type Printer struct {
	w       io.Writer
	lines   []byte
	fields  []record.Field
	compact bytes.Buffer
}

// NewPrinter returns a printer that writes to w.
func NewPrinter(w io.Writer) *Printer { return &Printer{w: w} }

// Send implements engine.Sink.
func (p *Printer) Send(messages []kgo.Record, answer func(*kgo.Record, error)) {
	if len(messages) == 0 {
		return
	}
	p.lines = p.lines[:0]
	for i := range messages {
		p.print(&messages[i])
	}
	_, err := p.w.Write(p.lines)
	for i := range messages {
		answer(&messages[i], err)
	}
}

func (p *Printer) print(m *kgo.Record) {
	p.fields = append(p.fields[:0], shown("topic", []byte(m.Topic)), shown("key", m.Key))
	if len(m.Headers) > 0 {
		headers := make([]record.Field, len(m.Headers))
		for i, h := range m.Headers {
			headers[i] = shown(h.Key, h.Value)
		}
		p.fields = append(p.fields, record.Field{Name: "headers", Value: record.JSON(record.AppendObject(nil, headers))})
	}
	value := shown("value", m.Value)
	p.compact.Reset()
	if value.Value.Kind() == record.KindText && bytes.HasPrefix(m.Value, []byte("{")) && json.Compact(&p.compact, m.Value) == nil {
		value.Value = record.JSON(p.compact.Bytes())
	}
	p.fields = append(p.fields, value)
	p.lines = append(record.AppendObject(p.lines, p.fields), '\n')
}

func shown(name string, data []byte) record.Field {
	switch {
	case data == nil:
		return record.Field{Name: name}
	case utf8.Valid(data):
		return record.Field{Name: name, Value: record.Text(data)}
	default:
		return record.Field{Name: name + "_base64", Value: record.Bytes(data)}
	}
}
