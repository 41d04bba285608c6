package registry

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/catalog/postgres"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
)

func entry(subject, fieldName, fieldType string) Entry {
	text := fmt.Sprintf(`{"type":"record","name":"R","fields":[{"name":%q,"type":%q}]}`, fieldName, fieldType)
	return Entry{Subject: subject, Definition: Definition{Text: text}}
}

func TestBrokersAgree(t *testing.T) {
	t.Run("pebble", func(t *testing.T) {
		shared := catalogtest.New(t)
		race(t, func() catalog.Catalog { return shared })
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.Start(t).NewDatabase(t)
		race(t, func() catalog.Catalog {
			c := check.Must(postgres.Open(t.Context(), url, postgres.Options{}))
			t.Cleanup(func() { check.OK(t, c.Close()) })
			return c
		})
	})
}

// race has every broker register the same schemas in its own order, and one that conflicts with the others'.
func race(t *testing.T, connect func() catalog.Catalog) {
	types := []string{"string", "boolean", "double"}
	const schemas = 12
	ids, refusals := make([][schemas]ID, len(types)), make([]error, len(types))
	r := New(connect())
	check.OK(t, r.SetConfig(t.Context(), "shared", Config{Level: None}))
	var brokers sync.WaitGroup
	for b := range types {
		r := New(connect())
		brokers.Go(func() {
			_, refusals[b] = r.Register(t.Context(), entry("contested", "a", types[b]), false)
			for i := range schemas {
				i = (i + 5*b) % schemas
				ids[b][i] = check.Must(r.Register(t.Context(), entry("shared", fmt.Sprint("f", i), "int"), false)).ID
			}
		})
	}
	brokers.Wait()
	for _, own := range ids {
		check.Equal(t, "ids", own, ids[0])
	}
	check.Equal(t, "distinct ids", len(slices.Compact(slices.Sorted(slices.Values(ids[0][:])))), schemas)
	check.Equal(t, "versions", len(check.Must(r.Versions(t.Context(), "shared", All))), schemas)
	refusals = slices.DeleteFunc(refusals, func(err error) bool { return err == nil })
	check.Equal(t, "refusals", len(refusals), len(types)-1)
	check.Is(t, refusals[0], ErrIncompatible)
}

func TestARetryAfterALostReplyAddsNothing(t *testing.T) {
	c := &catalogtest.Faulty{Catalog: catalogtest.New(t)}
	c.Inject(func(*catalog.Batch) catalogtest.Fault { return catalogtest.LoseReply })
	_, err := New(c).Register(t.Context(), entry("s", "a", "int"), false)
	check.Is(t, err, catalogtest.ErrInjected)
	e, err := New(c).Register(t.Context(), entry("s", "a", "int"), false)
	check.OK(t, err)
	check.Equal(t, "id and version", [2]int32{int32(e.ID), e.Version}, [2]int32{1, 1})
}

func TestPermanentDeletionLeavesOnlyTheLastID(t *testing.T) {
	ctx, c := t.Context(), catalogtest.New(t)
	r := New(c)
	check.Must(r.Register(ctx, entry("a", "a", "int"), false))
	check.Must(r.Register(ctx, entry("b", "a", "int"), false))
	check.Must(r.Register(ctx, Entry{Subject: "c", Definition: Definition{Text: `["R"]`, References: []Reference{{"R", "a", Latest}}}}, false))
	check.OK(t, r.SetConfig(ctx, "a", Config{Level: Full}))
	for _, name := range []string{"c", "b", "a"} {
		check.Must(r.Schema(ctx, Key{ID: 1}))
		check.Must(r.DeleteSubject(ctx, name, false))
		check.Must(r.DeleteSubject(ctx, name, true))
	}
	left := check.Must(c.Scan(ctx, catalog.Prefix("r/")))
	check.Equal(t, "keys left", len(left), 1)
	check.Equal(t, "the next id", check.Must(r.Register(ctx, entry("a", "a", "int"), false)).ID, 3)
}

// A change to a digest would make serializers register every schema again.
func TestDigestsStayAsStored(t *testing.T) {
	s := &state{ctx: t.Context(), reader: catalogtest.New(t)}
	var got []digests
	for _, d := range []Definition{
		entry("", "a", "int").Definition,
		{Format: "PROTOBUF", Text: `syntax = "proto3"; message M { optional int32 b_c = 2; map<string, M> a = 1; }`},
		{Format: "JSON", Text: `{"type": "string", "format": "date"}`, Metadata: []byte(`{"properties":{"a":"b"}}`)},
	} {
		got = append(got, check.Must(s.check(d)).Digests)
	}
	check.Same(t, "digests", got, []digests{
		{Exact: "00776d2b73eb01826c8fb987789090ec", Normal: "3612ce2fe70614c90c94b3d991de27ba"},
		{Exact: "990038ef16642b162be5d0bba8030979", Normal: "5c5cf3502184550d33c6b2f429bd58f6"},
		{Exact: "8fdc4fb523dcdc4a1bd4ade3ad59f5a7", Normal: "78d140eaae4f10cae24921769bca4000", Extras: "76a807883f3ed0e2ef7ee5591b470125"},
	})
}
