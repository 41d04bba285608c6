package decode

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

var _ expand.Decoder = (*Decoder)(nil)

// framed has franz-go frame a payload.
func framed(id registry.ID, path []int, payload ...byte) []byte {
	return append(check.Must(new(sr.ConfluentHeader).AppendEncode(nil, int(id), path)), payload...)
}

func register(t *testing.T, r *registry.Registry, subject string, format Format, text string, references ...registry.Reference) registry.Entry {
	t.Helper()
	e, err := r.Register(t.Context(), registry.Entry{Subject: subject, Definition: registry.Definition{Format: format, Text: text, References: references}}, false)
	check.OK(t, err)
	return e
}

func TestFraming(t *testing.T) {
	r := registry.New(catalogtest.New(t))
	d := check.Must(New(Config{Format: Avro, Registry: r}))
	refused(t, d, framed(1, nil, 2), "the registry has no schema 1")
	part := register(t, r, "part", Avro, record(`"int"`))
	user := register(t, r, "user", Avro, `{"type":"record","name":"U","fields":[{"name":"a","type":"n.R"},{"name":"b","type":"n.R"}]}`,
		registry.Reference{Name: "n.R", Subject: "part", Version: 1})
	proto := register(t, r, "proto", Protobuf, `syntax = "proto3"; message A { int32 a = 1; } message B { map<int32, A> m = 1; message C { int32 c = 1; } }`)

	for _, tc := range []struct {
		name          string
		value, header []byte
		want          string
	}{
		{"an id, once it is registered", framed(part.ID, nil, 2), nil, `{"v":1}`},
		{"references", framed(user.ID, nil, 2, 4), nil, `{"a":{"v":1},"b":{"v":2}}`},
		{"a GUID in front", slices.Concat([]byte{1}, part.GUID[:], []byte{2}), nil, `{"v":1}`},
		{"an id in a header", []byte{2}, framed(part.ID, nil), `{"v":1}`},
		{"the first message", framed(proto.ID, []int{0}, 8, 1), nil, `{"a":1}`},
		{"a nested message", framed(proto.ID, []int{1, 1}, 8, 1), nil, `{"c":1}`},
		{"the same, not counting maps", framed(proto.ID, []int{1, 0}, 8, 1), nil, `{"c":1}`},
		{"a GUID and indexes in a header", []byte{}, slices.Concat([]byte{1}, proto.GUID[:], longs(1, 1)), `{"m":{}}`},
	} {
		text, err := d.ValueJSON(t.Context(), tc.value, []batch.Header{{Key: []byte(valueHeader), Value: tc.header}})
		check.OK(t, err)
		check.Equal(t, tc.name, string(text), tc.want)
	}
	refused(t, d, []byte(`{"v":1}`), "does not start with a schema id")
	refused(t, d, []byte{0, 0}, "does not start with a schema id")
	refused(t, d, framed(part.ID, nil), "schema 1: field v: it ends early")
	refused(t, d, framed(proto.ID, []int{2}), "no message at the indexes [2]")
	refused(t, d, framed(proto.ID, nil, longs(1<<40)...), "indexes are damaged")

	_, first, _ := d.Decode(t.Context(), nil, framed(part.ID, nil, 2), nil)
	_, second, _ := d.Decode(t.Context(), nil, framed(part.ID, nil, 4), nil)
	check.Equal(t, "one writer for one schema", first, second)
}

// flaky is a registry that is out of reach until it is told otherwise.
type flaky struct{ up bool }

func (f *flaky) Resolve(context.Context, registry.Key) (schema.Source, error) {
	if !f.up {
		return schema.Source{}, catalog.ErrUnavailable
	}
	return schema.Source{Format: Avro, Text: `"int"`}, nil
}

func TestARegistryOutOfReachIsNotTheMessagesFault(t *testing.T) {
	source := new(flaky)
	d := check.Must(New(Config{Format: Avro, Registry: source}))
	_, _, err := d.Decode(t.Context(), nil, framed(1, nil, 2), nil)
	check.Is(t, err, catalog.ErrUnavailable)
	check.Equal(t, "blamed on the message", errors.Is(err, expand.ErrUndecodable), false)
	for _, source.up = range []bool{true, false} {
		text, _ := decoded(t, d, framed(1, nil, 2))
		check.Equal(t, "JSON", text, `{"value":1}`)
	}
}

func TestJSONSchemaTypes(t *testing.T) {
	d := fromFile(t, JSONSchema, `{"allOf":[{"$ref":"#/$defs/base"}],"properties":{
		"n":{"type":["number","null"]}, "at":{"oneOf":[{"type":"null"},{"type":"string","format":"date-time"}]}, "e":{"enum":["a","b"]},
		"tags":{"type":"array","items":{"type":"string"}}, "m":{"type":"object","additionalProperties":{"type":"boolean"}},
		"free":{"type":"object"}, "either":{"type":["string","integer"]}, "base":{"$ref":"#/$defs/base"}, "parent":{"$ref":"#"}},
		"$defs":{"base":{"type":"object","properties":{"id":{"type":"integer"}}}}}`)
	text, columns := decoded(t, d, []byte(`{"id": 1}`))
	check.Equal(t, "JSON", text, `{"id": 1}`)
	check.Equal(t, "columns", columns,
		"n DOUBLE, at TIMESTAMPTZ, e VARCHAR, tags VARCHAR[], m MAP(VARCHAR, BOOLEAN), free JSON, either JSON, base STRUCT(id BIGINT), parent JSON, id BIGINT")

	scalar := fromFile(t, JSONSchema, `{"type":"integer"}`)
	text, columns = decoded(t, scalar, []byte(`7`))
	check.Equal(t, "a scalar", text+" "+columns, `{"value":7} value BIGINT`)
	refused(t, scalar, []byte(`7,"x":1`), "not JSON")

	text, columns = decoded(t, check.Must(New(Config{Format: JSONSchema, Registry: new(flaky)})), []byte(`{"plain":true}`))
	check.Equal(t, "with no framing, to be inferred", text+columns, `{"plain":true}`)
}
