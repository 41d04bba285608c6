package rest

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/registry"
)

// served is a registry on loopback, with franz-go's client of it.
type served struct {
	*sr.Client
	t       *testing.T
	url     string
	catalog catalog.Catalog
}

func serve(t *testing.T) served {
	c := catalogtest.New(t)
	server := httptest.NewServer(New(registry.New(c), check.Must(auth.Open(t.Context(), auth.Config{Catalog: c})), slog.New(slog.NewTextHandler(t.Output(), nil))))
	t.Cleanup(server.Close)
	return served{check.Must(sr.NewClient(sr.URLs(server.URL + Prefix))), t, server.URL + Prefix, c}
}

func record(fields ...string) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"R","fields":[` + strings.Join(fields, ",") + `]}`}
}

func field(name string) string    { return `{"name":"` + name + `","type":"int"}` }
func optional(name string) string { return `{"name":"` + name + `","type":"int","default":0}` }

// create registers a schema, and returns its id and version.
func (s served) create(subject string, schema sr.Schema) [2]int {
	s.t.Helper()
	created, err := s.CreateSchema(s.t.Context(), subject, schema)
	check.OK(s.t, err)
	return [2]int{created.ID, created.Version}
}

func (s served) setLevel(level sr.CompatibilityLevel, subject ...string) {
	s.t.Helper()
	check.OK(s.t, s.SetCompatibility(s.t.Context(), sr.SetCompatibility{Level: level}, subject...)[0].Err)
}

// raw returns the status, content type and body of a reply, on one line.
func (s served) raw(method, path, body string, headers ...string) string {
	s.t.Helper()
	req := check.Must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	check.OK(s.t, err)
	defer resp.Body.Close()
	return resp.Status[:3] + " " + resp.Header.Get("Content-Type") + " " + strings.TrimSpace(string(check.Must(io.ReadAll(resp.Body))))
}

// code returns Confluent's code for the failure of a call, or zero.
func code[T any](_ T, err error) int {
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		return refusal.ErrorCode
	} else if err != nil {
		panic(err)
	}
	return 0
}
