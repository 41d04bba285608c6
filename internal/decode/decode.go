// Package decode turns Avro, Protobuf and JSON Schema messages into JSON, and
// their schemas into the types of a table's columns. docs/schemas.md has the rules.
//
// What a message costs in time and memory is bounded by its size, whatever it
// holds and whatever its schema says.
package decode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// Format is how messages are encoded.
type Format = schema.Format

// The formats.
const (
	Avro       = schema.FormatAvro
	Protobuf   = schema.FormatProtobuf
	JSONSchema = schema.FormatJSON
)

// valueField is the column for a message that is not a record.
const valueField = "value"

// Config says where the schemas of messages come from.
type Config struct {
	Format Format
	// Schema is the text of a schema file. Messages are then bare, with no framing.
	Schema string
	// Message names one in a Protobuf Schema, which needs no name if it has only one.
	Message string
	// Registry is used if there is no Schema. Each message then names its own, of
	// any format. Under JSONSchema, one that names none is taken as plain JSON.
	Registry registry.Source
}

// Decoder is an expand.Decoder. It caches schemas, so keep it for as long as its table.
type Decoder struct {
	format Format
	bare   codec // nil if messages are framed
	cache  cache
}

// codec reads the messages of one schema.
type codec interface {
	// decode appends the JSON for payload. path is the position of a Protobuf message in its file.
	decode(out *output, payload []byte, path []int) (*shape, error)
}

// New returns a decoder, or says what is wrong with the schema file. It makes no request.
func New(config Config) (*Decoder, error) {
	d := &Decoder{format: config.Format, cache: cache{source: config.Registry}}
	if config.Message != "" && (config.Schema == "" || config.Format != Protobuf) {
		return nil, errors.New("a message name goes only with a Protobuf schema file")
	}
	if config.Schema == "" {
		if config.Registry == nil {
			return nil, errors.New("there is neither a schema file nor a registry")
		}
		return d, nil
	}
	var err error
	if d.bare, err = compile(schema.Source{Format: config.Format, Text: config.Schema}); err != nil {
		return nil, err
	}
	if file, ok := d.bare.(*protoCodec); ok {
		if err := file.choose(config.Message); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func compile(source schema.Source) (codec, error) {
	parsed, err := schema.Parse(source)
	switch parsed := parsed.(type) {
	case *schema.Avro:
		return compileAvro(parsed), nil
	case *schema.Protobuf:
		return compileProto(parsed), nil
	case *schema.JSON:
		return compileJSON(parsed), nil
	}
	return nil, err
}

// Decode implements expand.Decoder.
func (d *Decoder) Decode(ctx context.Context, dst, value []byte, headers []batch.Header) ([]byte, *column.Writer, error) {
	text, s, err := d.decode(ctx, dst, value, findHeader(headers, valueHeader))
	if err != nil || s == nil {
		return text, nil, err
	}
	if s.wrapped {
		text = append(slices.Insert(text, len(dst), []byte(`{"`+valueField+`":`)...), '}')
	}
	return text, s.writer(&d.cache), nil
}

// ValueJSON returns a message's value as JSON, for a person to read. An error that
// matches expand.ErrUndecodable is the message's own, and any other is the registry's.
func (d *Decoder) ValueJSON(ctx context.Context, value []byte, headers []batch.Header) ([]byte, error) {
	text, _, err := d.decode(ctx, nil, value, findHeader(headers, valueHeader))
	return text, err
}

func (d *Decoder) decode(ctx context.Context, dst, data, header []byte) ([]byte, *shape, error) {
	if len(data) > maxBytes {
		return dst, nil, undecodable(fmt.Errorf("it is over %d MB", maxBytes>>20))
	}
	out := newOutput(dst, len(data))
	defer out.release()
	reader, f := d.bare, frame{payload: data}
	if reader == nil {
		if d.format == JSONSchema && header == nil && !hasMagic(data) {
			return append(dst, data...), nil, nil
		}
		var err error
		if reader, f, err = d.unframe(ctx, data, header, out.path[:0]); err != nil {
			return dst, nil, err
		}
	}
	s, err := reader.decode(out, f.payload, f.path)
	switch {
	case err == nil:
		return out.text, s, nil
	case d.bare == nil:
		err = fmt.Errorf("schema %v: %w", f.key, err)
	case len(data) > idBytes && data[0] == magicID:
		err = fmt.Errorf("%w; if it starts with a schema id, use the registry instead of a schema file", err)
	}
	return dst, nil, undecodable(err)
}

func undecodable(err error) error { return fmt.Errorf("%w: %w", expand.ErrUndecodable, err) }
