package rest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

func remote(t *testing.T, url string) *registry.Remote {
	r := check.Must(registry.NewRemote(url))
	t.Cleanup(r.Close)
	return r
}

// fill registers a subject that refers to one that sorts after it, and deletes a version.
func (s served) fill() {
	s.create("z/part", record(field("a")))
	s.create("z/part", record())
	s.create("user", sr.Schema{Schema: `["R"]`, References: []sr.SchemaReference{{Name: "R", Subject: "z/part", Version: 2}}})
	s.create("gone", sr.Schema{Type: sr.TypeProtobuf, Schema: `message M {}`})
	check.OK(s.t, s.DeleteSchema(s.t.Context(), "z/part", 1, sr.SoftDelete))
	check.Must(s.DeleteSubject(s.t.Context(), "gone", sr.SoftDelete))
	s.setLevel(sr.CompatFull, "user")
}

func TestCopyKeepsEverything(t *testing.T) {
	from, to := serve(t), serve(t)
	from.fill()
	from.raw(http.MethodPost, "/subjects/lax/import", `{"id":40,"version":3,"guid":"`+uuid.NameSpaceURL.String()+`",
		"schema":"{\"type\":\"record\", \"name\":\"R\",\"fields\":[{\"name\":\"a\",\"type\":\"int\",\"default\":null}]}"}`)
	for range 2 {
		copied, err := registry.Copy(t.Context(), remote(t, from.url), remote(t, to.url))
		check.OK(t, err)
		check.Equal(t, "copied", copied, registry.Copied{Subjects: 4, Versions: 5})
		for _, path := range []string{"/schemas?deleted=true", "/schemas", "/config/user", "/config/gone"} {
			check.Equal(t, path, to.raw(http.MethodGet, path, ""), from.raw(http.MethodGet, path, ""))
		}
	}
	check.Equal(t, "the next id", to.create("new", sr.Schema{Schema: `"int"`}), [2]int{41, 1})
}

func TestCopyNamesAnIDThatIsTaken(t *testing.T) {
	from, to := serve(t), serve(t)
	from.fill()
	to.create("mine", sr.Schema{Schema: `"int"`})
	copied, err := registry.Copy(t.Context(), remote(t, from.url), remote(t, to.url))
	check.Is(t, err, registry.ErrNotPermitted)
	check.Equal(t, "names the version: "+err.Error(), strings.Contains(err.Error(), "subject z/part, version 1"), true)
	check.Equal(t, "the others", copied.Versions, 3)
	check.Equal(t, "what was there", check.Must(to.SchemaTextByID(t.Context(), 1)), `"int"`)
}

func TestRemoteResolvesAsTheRegistryDoes(t *testing.T) {
	s := serve(t)
	s.fill()
	own, other := registry.New(s.catalog), remote(t, s.url)
	guid := check.Must(own.Schema(t.Context(), registry.Key{ID: 3})).GUID
	for _, key := range []registry.Key{{ID: 1}, {ID: 3}, {ID: 4}, {GUID: guid}} {
		check.Same(t, key.String(), check.Must(other.Resolve(t.Context(), key)), check.Must(own.Resolve(t.Context(), key)))
	}
	for _, key := range []registry.Key{{}, {ID: -1}, {ID: 5}, {GUID: uuid.NameSpaceURL}} {
		for _, source := range []registry.Source{own, other} {
			_, err := source.Resolve(t.Context(), key)
			check.Is(t, err, registry.ErrSchemaNotFound)
		}
	}
}

func TestRemoteTellsFaultsFromAnswers(t *testing.T) {
	var requests, status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if user, password, _ := r.BasicAuth(); user != "key" || password != "secret" {
			t.Errorf("the credentials are %q and %q", user, password)
		}
		w.WriteHeader(int(status.Load()))
		body := `{"schema":"\"int\""}`
		if r.URL.Path == "/schemas/ids/2" {
			body = strings.Repeat(" ", 17<<20)
		}
		_, _ = w.Write([]byte(body)) // the client may hang up
	}))
	defer server.Close()
	other := remote(t, strings.Replace(server.URL, "//", "//key:secret@", 1))
	for _, fault := range []int32{http.StatusUnauthorized, http.StatusNotFound, http.StatusServiceUnavailable} {
		status.Store(fault)
		_, err := other.Resolve(t.Context(), registry.Key{ID: 1})
		if err == nil || errors.Is(err, registry.ErrSchemaNotFound) || strings.Contains(err.Error(), "secret") {
			t.Errorf("status %d gave %v", fault, err)
		}
	}
	status.Store(http.StatusOK)
	for range 3 {
		check.Equal(t, "the schema", check.Must(other.Resolve(t.Context(), registry.Key{ID: 1})).Text, `"int"`)
	}
	check.Equal(t, "requests", requests.Load(), 4)
	_, err := other.Resolve(t.Context(), registry.Key{ID: 2})
	check.Is(t, err, schema.ErrInvalid)
}
