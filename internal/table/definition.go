package table

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/decode"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/partition"
	"github.com/penstock-io/penstock/internal/topic"
)

// Why a request about a table is refused.
var (
	// ErrUnknown means that a table does not exist, or no longer does.
	ErrUnknown = errors.New("there is no such table")
	ErrExists  = errors.New("the table already exists")
	ErrInvalid = errors.New("invalid table")
	// ErrPaused means that the request needs a write-out, which a paused table does not make.
	ErrPaused = errors.New("the table is paused")
)

// refusal has a kind that its message need not repeat.
type refusal struct{ kind, why error }

func (r refusal) Error() string   { return r.why.Error() }
func (r refusal) Unwrap() []error { return []error{r.kind, r.why} }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return refusal{ErrInvalid, err}
}

func unknown(name string) error { return refuse(ErrUnknown, "there is no table %q", name) }

// Encoding is how a table's messages are read.
type Encoding struct {
	// Format is a value of table.format.
	Format string `json:"format"`
	// Schema is the text of a schema file. Without one, messages name their schemas in the registry.
	Schema string `json:"schema,omitempty"`
	// Message names one in a Protobuf Schema.
	Message string `json:"message,omitempty"`
}

// Definition is all that decides what a table's rows and files are.
type Definition struct {
	data.Layout
	Encoding Encoding `json:"encoding"`
	// Latest keeps only the newest row for each key.
	Latest bool `json:"latest,omitempty"`
	// Reject refuses the batches that have a message that would be marked.
	Reject bool `json:"reject,omitempty"`
	// Retention is the age of _timestamp past which rows are removed. Zero keeps them for ever.
	Retention time.Duration `json:"retention,omitempty"`
}

// Spec is what a person asks of a new table. Only Name and Topic are needed.
type Spec struct {
	Name, Topic string
	// Encoding's Format is by default the topic's table.format, or else JSON.
	Encoding Encoding
	// Columns is as for column.NewSchema.
	Columns     string
	Nested      bool
	Delimiter   string
	SortBy      []string
	PartitionBy []string // as for partition.Parse
	Latest      bool
	Reject      bool
	Retention   time.Duration
	// FromNow leaves out the messages that the topic already has.
	FromNow bool
}

func (s Spec) define(source *topic.Topic) (d Definition, err error) {
	d = Definition{Encoding: s.Encoding, Reject: s.Reject, Retention: s.Retention}
	d.Encoding.Format = cmp.Or(d.Encoding.Format, source.Settings.TableFormat, topic.FormatJSON)
	d.Latest = s.Latest || d.Encoding.Format == topic.FormatDebezium
	if d.Schema, err = column.NewSchema(column.Layout{Nested: s.Nested, Delimiter: s.Delimiter}, s.Columns); err != nil {
		return d, err
	}
	d.sortBy(s.SortBy)
	return d, d.partitionBy(s.PartitionBy)
}

// sortBy gives a table of latest rows, by default, the order that keeps a key's row easy to find.
func (d *Definition) sortBy(names []string) {
	d.SortBy = nil
	for _, name := range names {
		d.SortBy = append(d.SortBy, partition.Unquote(name))
	}
	if d.Latest && d.SortBy == nil {
		d.SortBy = []string{d.Schema.Columns()[data.KeyBytesColumn].Name}
	}
}

func (d *Definition) partitionBy(fields []string) error {
	d.PartitionBy = nil
	for _, text := range fields {
		field, err := partition.Parse(text)
		if err != nil {
			return err
		}
		d.PartitionBy = append(d.PartitionBy, field)
	}
	return nil
}

func (t *Tables) check(d Definition) error {
	if d.Retention < 0 {
		return errors.New("the retention cannot be negative")
	}
	_, err := t.newFormat(d.Encoding)
	return cmp.Or(err, d.Check())
}

// decoders has the decoder's format for each of a table's. Debezium's events
// are JSON unless they name a schema, which may then be of any format.
var decoders = map[string]decode.Format{
	topic.FormatJSON:     decode.JSONSchema,
	topic.FormatDebezium: decode.JSONSchema,
	topic.FormatAvro:     decode.Avro,
	topic.FormatProtobuf: decode.Protobuf,
}

func (t *Tables) newFormat(e Encoding) (expand.Format, error) {
	format := expand.Format{Debezium: e.Format == topic.FormatDebezium}
	as, known := decoders[e.Format]
	switch {
	case !known:
		return format, fmt.Errorf("there is no format %q; use json, avro, protobuf or debezium", e.Format)
	case format.Debezium && e.Schema != "":
		return format, errors.New("a Debezium table takes no schema file: its events carry their schemas, or name them in the registry")
	case as == decode.JSONSchema && e.Schema == "" && e.Message == "" && t.Schemas == nil:
		return format, nil
	}
	decoder, err := decode.New(decode.Config{Format: as, Schema: e.Schema, Message: e.Message, Registry: t.Schemas})
	if err != nil {
		return format, fmt.Errorf("read %s messages: %w", e.Format, err)
	}
	format.Decoder = decoder
	return format, nil
}

// format returns how to read the table's messages. The keeper keeps it, for the schemas that it caches.
func (k *keeper) format(e Encoding) (expand.Format, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.encoding != e {
		format, err := k.tables.newFormat(e)
		if err != nil {
			return format, err
		}
		k.encoding, k.decoding = e, format
	}
	return k.decoding, nil
}
