package rest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/registry"
)

func TestVersionsAndIDs(t *testing.T) {
	s, ctx := serve(t), t.Context()
	first, second := record(field("a")), record(field("a"), optional("b"))
	check.Equal(t, "the first", s.create("orders", first), [2]int{1, 1})
	check.Equal(t, "the second", s.create("orders", second), [2]int{2, 2})
	check.Equal(t, "the first again, with spaces", s.create("orders", sr.Schema{Schema: " " + first.Schema}), [2]int{1, 1})
	check.Equal(t, "the second under another subject", s.create("a/b c", second), [2]int{2, 1})

	check.Same(t, "subjects", check.Must(s.Subjects(ctx)), []string{"a/b c", "orders"})
	check.Same(t, "by prefix", check.Must(s.Subjects(sr.WithParams(ctx, sr.SubjectPrefix("o")))), []string{"orders"})
	check.Same(t, "versions", check.Must(s.SubjectVersions(ctx, "orders")), []int{1, 2})
	check.Equal(t, "the latest", check.Must(s.SchemaByVersion(ctx, "orders", -1)).ID, 2)
	check.Equal(t, "text by id", check.Must(s.SchemaTextByID(ctx, 1)), first.Schema)
	check.Equal(t, "text by version", check.Must(s.SchemaTextByVersion(ctx, "a/b c", 1)), second.Schema)
	check.Same(t, "subjects by id", check.Must(s.SubjectsByID(ctx, 2)), []string{"a/b c", "orders"})
	check.Equal(t, "all", len(check.Must(s.AllSchemas(ctx))), 3)
	check.Equal(t, "the latest of each", len(check.Must(s.AllSchemas(sr.WithParams(ctx, sr.LatestOnly)))), 2)
	check.Equal(t, "a look-up", check.Must(s.LookupSchema(ctx, "orders", second)).Version, 2)

	check.Equal(t, "no subject", code(s.SchemaByVersion(ctx, "none", 1)), 40401)
	check.Equal(t, "no version", code(s.SchemaByVersion(ctx, "orders", 3)), 40402)
	check.Equal(t, "no id", code(s.SchemaByID(ctx, 3)), 40403)
	check.Equal(t, "no such schema", code(s.LookupSchema(ctx, "orders", record())), 40403)
	check.Equal(t, "a bad version", code(s.SchemaByVersion(ctx, "orders", -2)), 42202)
	check.Equal(t, "a bad schema", code(s.CreateSchema(ctx, "new", sr.Schema{Schema: `"text"`})), 42201)
	check.Equal(t, "a bad default", code(s.CreateSchema(ctx, "new", record(`{"name":"a","type":"int","default":null}`))), 42201)
	check.Equal(t, "a bad subject", code(s.CreateSchema(ctx, "a\x00b", first)), 42208)
	check.Equal(t, "a huge schema", code(s.CreateSchema(ctx, "new", sr.Schema{Schema: strings.Repeat(" ", 2<<20)})), 42209)
}

func TestLevels(t *testing.T) {
	s, ctx := serve(t), t.Context()
	history := []sr.Schema{record(field("a")), record(optional("a"), optional("b"))}
	candidates := []sr.Schema{
		record(optional("a")),
		record(optional("a"), field("b")),    // cannot read version 1
		record(optional("b")),                // version 1 cannot read it
		record(optional("a"), field("c")),    // can read neither
		record(`{"name":"a","type":"long"}`), // neither can read it
	}
	for level, want := range map[sr.CompatibilityLevel]string{
		sr.CompatNone: "yyyyy", sr.CompatBackward: "yyyny", sr.CompatBackwardTransitive: "ynyny",
		sr.CompatForward: "yyyyn", sr.CompatForwardTransitive: "yynyn", sr.CompatFull: "yyynn", sr.CompatFullTransitive: "ynnnn",
	} {
		for i, candidate := range candidates {
			subject := level.String() + string(rune('0'+i))
			s.setLevel(level, subject)
			s.create(subject, history[0])
			s.create(subject, history[1])
			tested := check.Must(s.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), subject, -2, candidate))
			check.Equal(t, subject+" tested", tested.Is, want[i] == 'y')
			check.Equal(t, subject+" explained", len(tested.Messages) > 0, want[i] == 'n')
			check.Equal(t, subject+" registered", code(s.CreateSchema(ctx, subject, candidate)), map[byte]int{'y': 0, 'n': 409}[want[i]])
		}
	}
	check.Equal(t, "against one version", check.Must(s.CheckCompatibility(ctx, "BACKWARD1", 1, candidates[1])).Is, false)
	check.Equal(t, "against a new subject", check.Must(s.CheckCompatibility(ctx, "new", -1, candidates[1])).Is, true)
	check.Equal(t, "against no such version", code(s.CheckCompatibility(ctx, "BACKWARD1", 9, candidates[1])), 40402)
	check.Equal(t, "another format", code(s.CreateSchema(ctx, "FULL0", sr.Schema{Type: sr.TypeJSON, Schema: `{}`})), 409)
}

func TestConfigIsInherited(t *testing.T) {
	s, ctx := serve(t), t.Context()
	level := func() sr.CompatibilityLevel {
		return s.Compatibility(sr.WithParams(ctx, sr.DefaultToGlobal), "s")[0].Level
	}
	check.Equal(t, "at first", level(), sr.CompatBackward)
	check.Equal(t, "its own", code(0, s.Compatibility(ctx, "s")[0].Err), 40408)
	s.setLevel(sr.CompatFull)
	check.Equal(t, "inherited", level(), sr.CompatFull)
	s.setLevel(sr.CompatNone, "s")
	check.Equal(t, "overridden", level(), sr.CompatNone)
	check.OK(t, s.ResetCompatibility(ctx, "s")[0].Err)
	check.Equal(t, "inherited again", level(), sr.CompatFull)
}

func TestNormalizing(t *testing.T) {
	s, ctx := serve(t), t.Context()
	reordered := sr.Schema{Type: sr.TypeJSON, Schema: `{"title":"t","type":"string"}`}
	s.create("s", sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"string","title":"t"}`})
	check.Equal(t, "without", code(s.LookupSchema(ctx, "s", reordered)), 40403)
	check.Equal(t, "with", check.Must(s.LookupSchema(sr.WithParams(ctx, sr.Normalize), "s", reordered)).ID, 1)
	check.OK(t, s.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatFull, Normalize: true})[0].Err)
	check.Equal(t, "by config, under another subject", s.create("other", reordered), [2]int{1, 1})
}

func TestDeletion(t *testing.T) {
	s, ctx := serve(t), t.Context()
	deleted := sr.WithParams(ctx, sr.ShowDeleted)
	s.create("s", record(field("a")))
	s.create("s", record())
	check.Equal(t, "hard before soft", code(0, s.DeleteSchema(ctx, "s", 2, sr.HardDelete)), 40407)
	check.OK(t, s.DeleteSchema(ctx, "s", -1, sr.SoftDelete))
	check.Equal(t, "soft twice", code(0, s.DeleteSchema(ctx, "s", 2, sr.SoftDelete)), 40406)
	check.Same(t, "live", check.Must(s.SubjectVersions(ctx, "s")), []int{1})
	check.Same(t, "all", check.Must(s.SubjectVersions(deleted, "s")), []int{1, 2})
	check.Equal(t, "by id, while soft deleted", code(s.SchemaByID(ctx, 2)), 0)
	check.Equal(t, "registered again", s.create("s", record()), [2]int{2, 3})

	check.Equal(t, "a subject, hard before soft", code(s.DeleteSubject(ctx, "s", sr.HardDelete)), 40405)
	check.Same(t, "soft", check.Must(s.DeleteSubject(ctx, "s", sr.SoftDelete)), []int{1, 3})
	check.Equal(t, "soft twice", code(s.DeleteSubject(ctx, "s", sr.SoftDelete)), 40404)
	check.Same(t, "live subjects", check.Must(s.Subjects(ctx)), []string{})
	check.Same(t, "all subjects", check.Must(s.Subjects(deleted)), []string{"s"})
	check.Same(t, "hard", check.Must(s.DeleteSubject(ctx, "s", sr.HardDelete)), []int{1, 2, 3})
	check.Equal(t, "by id, afterwards", code(s.SchemaByID(ctx, 2)), 40403)
	check.Equal(t, "a fresh start has a new id", s.create("s", record()), [2]int{3, 1})
}

func TestReferences(t *testing.T) {
	for _, tc := range []struct {
		format           sr.SchemaType
		name, part, user string
	}{
		{sr.TypeAvro, "R", record().Schema, `{"type":"array","items":"R"}`},
		{sr.TypeProtobuf, "part.proto", `message Part {}`, `import "part.proto"; message User { optional Part part = 1; }`},
		{sr.TypeJSON, "part.json", `{"$defs":{"id":{"type":"integer"}}}`, `{"items":{"$ref":"part.json#/$defs/id"}}`},
	} {
		t.Run(tc.format.String(), func(t *testing.T) {
			s, ctx := serve(t), t.Context()
			user := sr.Schema{Type: tc.format, Schema: tc.user, References: []sr.SchemaReference{{Name: tc.name, Subject: "part", Version: 1}}}
			check.Equal(t, "dangling", code(s.CreateSchema(ctx, "user", user)), 42201)
			s.create("part", sr.Schema{Type: tc.format, Schema: tc.part})
			s.create("user", user)
			check.Same(t, "as registered", check.Must(s.SchemaByID(ctx, 2)), user)
			check.Equal(t, "referenced by", check.Must(s.SchemaReferences(ctx, "part", 1))[0].Subject, "user")

			check.Equal(t, "deleting what is used", code(s.DeleteSubject(ctx, "part", sr.SoftDelete)), 42206)
			check.Must(s.DeleteSubject(ctx, "user", sr.SoftDelete))
			check.Must(s.DeleteSubject(ctx, "part", sr.SoftDelete))
			check.Equal(t, "erasing what old messages use", code(s.DeleteSubject(ctx, "part", sr.HardDelete)), 42206)
		})
	}
}

func TestASerializerFindsASchemaThatItKnowsLessOf(t *testing.T) {
	s, ctx := serve(t), t.Context()
	s.create("part", record())
	owned := &sr.SchemaMetadata{Properties: map[string]string{"owner": "billing"}}
	s.create("user", sr.Schema{Schema: `["null","R"]`, References: []sr.SchemaReference{{Name: "R", Subject: "part", Version: 1}}, SchemaMetadata: owned})
	check.Equal(t, "written out, with no metadata", s.create("user", sr.Schema{Schema: `["null",` + record().Schema + `]`}), [2]int{2, 1})
	s.create("user", sr.Schema{Schema: `["null","int",` + record().Schema + `]`})
	check.Same(t, "a new version's metadata", check.Must(s.SchemaByID(ctx, 3)).SchemaMetadata, owned)
	check.Equal(t, "by metadata", strings.Contains(s.raw("GET", "/subjects/user/metadata?key=owner&value=billing", ""), `"version":2,`), true)
}

func TestModes(t *testing.T) {
	s, ctx := serve(t), t.Context()
	s.create("old", record())
	check.Equal(t, "an id outside import", code(s.CreateSchemaWithIDAndVersion(ctx, "s", record(field("a")), 70, 5)), 42205)
	check.Equal(t, "import beside schemas", code(0, s.SetMode(ctx, sr.ModeImport)[0].Err), 42205)
	check.OK(t, s.SetMode(ctx, sr.ModeImport, "s")[0].Err)
	imported := check.Must(s.CreateSchemaWithIDAndVersion(ctx, "s", record(field("a")), 70, 5))
	check.Equal(t, "imported", [2]int{imported.ID, imported.Version}, [2]int{70, 5})
	check.Equal(t, "again", code(s.CreateSchemaWithIDAndVersion(ctx, "s", record(field("a")), 70, 5)), 0)
	check.Equal(t, "an incompatible older one", code(s.CreateSchemaWithIDAndVersion(ctx, "s", record(field("z")), 60, 2)), 0)
	check.Equal(t, "an id in use", code(s.CreateSchemaWithIDAndVersion(ctx, "s", record(field("b")), 1, 6)), 42205)
	check.Equal(t, "a version in use", code(s.CreateSchemaWithIDAndVersion(ctx, "s", record(field("b")), 71, 5)), 42205)
	check.Equal(t, "no id", code(s.CreateSchema(ctx, "s", record(field("b")))), 42205)
	check.OK(t, s.ResetMode(ctx, "s")[0].Err)
	check.Equal(t, "ids and versions go on from there", s.create("s", record(optional("b"))), [2]int{71, 6})

	check.OK(t, s.SetMode(ctx, sr.ModeReadOnly)[0].Err)
	check.Equal(t, "registering", code(s.CreateSchema(ctx, "s", record())), 42205)
	check.Equal(t, "deleting", code(s.DeleteSubject(ctx, "s", sr.SoftDelete)), 42205)
	check.Equal(t, "configuring", code(0, s.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatNone}, "s")[0].Err), 42205)
	check.Equal(t, "a subject's own mode", code(0, s.Mode(ctx, "s")[0].Err), 40409)
	check.Equal(t, "the registry's", s.Mode(ctx)[0].Mode, sr.ModeReadOnly)
}

func TestReplies(t *testing.T) {
	s := serve(t)
	const own = " " + registry.ContentType + " "
	for _, tc := range []struct{ got, want string }{
		// The GUID is the MD5 of "int", quotes and all.
		{s.raw("POST", "/subjects/s/versions", `{"schema":"\"int\""}`), "200" + own + `{"subject":"s","version":1,"id":1,"guid":"ef524ea1-b91e-7317-3d93-8ade36c1db32","schemaType":"AVRO","schema":"\"int\""}`},
		{s.raw("GET", "/schemas/guids/ef524ea1-b91e-7317-3d93-8ade36c1db32/", ""), "200" + own + `{"id":1,`},
		{s.raw("GET", "/subjects", "", "Accept", "application/json"), `200 application/json ["s"]`},
		{s.raw("GET", "/subjects?offset=1&limit=5", ""), "200" + own + `[]`},
		{s.raw("GET", "/config/", ""), "200" + own + `{"compatibilityLevel":"BACKWARD"}`},
		{s.raw("GET", "/associations/resources/-/s", ""), "404" + own + `{"error_code":404,`},
		{s.raw("PUT", "/subjects", ""), "405" + own},
		{s.raw("POST", "/subjects/s", `{`), "400" + own},
		{s.raw("POST", "/subjects/s", `{}`, "Content-Type", "text/plain"), "415" + own},
		{s.raw("PUT", "/config", `{"compatibility":"SIDEWAYS"}`), "422" + own + `{"error_code":42203,`},
		{s.raw("PUT", "/config", `{"alias":"other"}`), "422" + own},
		{s.raw("PUT", "/mode", `{"mode":"SLEEP"}`), "422" + own + `{"error_code":42204,`},
	} {
		if !strings.HasPrefix(tc.got, tc.want) {
			t.Errorf("got %s, want %s", tc.got, tc.want)
		}
	}
}

// Only the routes that change nothing have the rules for reading.
func TestRoutesDoWhatTheTableSays(t *testing.T) {
	for _, route := range Routes {
		s := serve(t)
		s.create("s", record())
		s.raw(http.MethodPut, "/config/s", `{"compatibility":"NONE"}`)
		s.raw(http.MethodPut, "/mode/s", `{"mode":"READWRITE"}`)
		before := check.Must(catalog.GetOne(t.Context(), s.catalog, "r/n")).Version
		body := `{"schema":"\"int\""}`
		switch {
		case strings.HasSuffix(route.Path, "/import"):
			body = `{"schema":"\"int\"","id":9}`
		case strings.HasPrefix(route.Path, "/mode"):
			body = `{"mode":"READONLY"}`
		case strings.HasPrefix(route.Path, "/config"):
			body = `{"compatibility":"FULL"}`
		}
		reply := s.raw(route.Method, strings.NewReplacer("{subject}", "s", "{version}", "1", "{id}", "1", "{$}", "").Replace(route.Path), body)
		wrote := check.Must(catalog.GetOne(t.Context(), s.catalog, "r/n")).Version != before
		check.Equal(t, route.Method+" "+route.Path+" wrote, and said "+reply, wrote, route.rule != anyUser && route.rule != describers)
		check.Equal(t, route.Path+" names a subject and is open to any user", strings.Contains(route.Path, "{subject}") && route.rule == anyUser, false)
	}
}
