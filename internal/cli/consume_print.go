package cli

import (
	"bufio"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/render"
)

const timestampLayout = "2006-01-02T15:04:05.000Z07:00"

// A recordPrinter writes a line for each record.
type recordPrinter struct {
	out    *bufio.Writer
	format format
	escape bool // spell out control characters, which a terminal would obey
}

type printedRecord struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Timestamp string `json:"timestamp"`
	printedPair
	Headers []printedPair `json:"headers,omitempty"`
}

// A printedPair gives bytes as text, or, where they are not UTF-8, as null with base64 beside it.
type printedPair struct {
	Key         *string `json:"key"`
	KeyBase64   []byte  `json:"key_base64,omitempty"`
	Value       *string `json:"value"`
	ValueBase64 []byte  `json:"value_base64,omitempty"`
}

func newPrintedPair(key, value []byte) (p printedPair) {
	p.Key, p.KeyBase64 = textOrBinary(key)
	p.Value, p.ValueBase64 = textOrBinary(value)
	return p
}

func textOrBinary(b []byte) (*string, []byte) {
	if b == nil || !utf8.Valid(b) {
		return nil, b
	}
	return new(string(b)), nil
}

func (p recordPrinter) print(r *kgo.Record) error {
	if p.format == formatJSONL {
		printed := printedRecord{r.Topic, r.Partition, r.Offset, r.Timestamp.UTC().Format(timestampLayout), newPrintedPair(r.Key, r.Value), nil}
		for _, h := range r.Headers {
			printed.Headers = append(printed.Headers, newPrintedPair([]byte(h.Key), h.Value))
		}
		return printJSON(p.out, printed)
	}
	value := r.Value
	if p.escape {
		value = []byte(render.Printable(string(value)))
	}
	if _, err := p.out.Write(value); err != nil {
		return err
	}
	return p.out.WriteByte('\n')
}
