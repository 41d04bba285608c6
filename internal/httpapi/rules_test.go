package httpapi_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/httpapi"
)

const (
	administer = "Alter Cluster:kafka-cluster"
	inspect    = "Describe Cluster:kafka-cluster"
	describe   = "Describe Topic:pay"
	read       = "Read Topic:pay"
	write      = "Write Topic:pay"
	alter      = "Alter Topic:pay"

	// Only those with some right to the topic pay may learn of its column.
	column    = "salary"
	paySchema = `{"schema":"{\"type\":\"record\",\"name\":\"R\",\"fields\":[{\"name\":\"salary\",\"type\":\"int\"}]}"}`
	oneACL    = `{"acls":[{"principal":"User:x","operation":"Read","kind":"Group","name":"g"}]}`
)

// routeCase is a request, and how it ends for each kind of user.
type routeCase struct {
	pattern, query, body string
	open                 bool   // to those who have not logged in
	needs                string // rights, with commas between; none for a route that serves any user
	without              int    // the status for a user who lacks one of them; 403 if zero
	with                 int    // the status for a user who has them; 200 if zero
	shows                string // what that user is told, and the other is not
}

// routeCases run in order against one broker.
var routeCases = []routeCase{
	{pattern: "GET /healthz", open: true},
	{pattern: "GET /readyz", open: true},
	{pattern: "GET /{$}", open: true},
	{pattern: "GET /console/{file...}", open: true},
	{pattern: "POST /v1/session", body: `{"user":"root","password":"guess"}`, open: true, with: 401},
	{pattern: "GET /v1/session", shows: `"administrator":false`},
	{pattern: "GET /metrics", needs: inspect, shows: `topic="pay"`},
	{pattern: "GET /debug/pprof/{profile...}", needs: administer},
	{pattern: "POST /v1/verify", needs: administer, shows: `"done":true`},
	{pattern: "GET /v1/overview"},
	{pattern: "GET /v1/groups"},
	{pattern: "GET /v1/topics", needs: describe, without: 200, shows: "pay"},
	{pattern: "GET /v1/topics/{topic}", needs: describe, shows: "bounds"},
	{pattern: "GET /v1/cluster"},
	{pattern: "GET /v1/cluster/loss", needs: administer, with: 409},
	{pattern: "POST /v1/cluster/accept-loss", needs: administer, with: 409},
	{pattern: "POST /v1/backup/snapshot", needs: administer},
	{pattern: "GET /v1/backup/files/{name...}", needs: administer, with: 400},
	{pattern: "POST /v1/import/{topic}/{partition}", needs: administer, with: 400},
	{pattern: "POST /v1/import/{topic}/{partition}/skip", query: "?to=9", needs: administer, with: 409},
	{pattern: "PUT /v1/users/{name}", body: `{"password":"p"}`, needs: administer},
	{pattern: "GET /v1/users", needs: inspect, shows: "SCRAM-SHA-512"},
	{pattern: "DELETE /v1/users/{name}", needs: administer},
	{pattern: "PUT /v1/keys/{name}", body: `{}`, needs: administer, shows: "secret"},
	{pattern: "GET /v1/keys", needs: inspect, shows: "secrets"},
	{pattern: "DELETE /v1/keys/{name}", needs: administer},
	{pattern: "POST /v1/acls", body: oneACL, needs: administer},
	{pattern: "GET /v1/acls", needs: inspect, shows: "User:x"},
	{pattern: "POST /v1/acls/remove", body: oneACL, needs: administer},

	{pattern: "POST /v1/sql", body: "FROM pay", needs: read, without: 404, shows: column},
	{pattern: "POST /v1/sql", body: "UPDATE pay SET salary = 2", needs: read + "," + alter},
	{pattern: "POST /v1/sql", body: "INSERT INTO topics.pay (salary) VALUES (3)", needs: write},
	{pattern: "POST /v1/sql", body: "CREATE VIEW rich AS FROM pay", needs: read + ",Create Topic:rich"},
	{pattern: "POST /v1/sql", body: "FROM rich", needs: read, without: 404, shows: column},
	{pattern: "POST /v1/sql", body: "DROP VIEW rich", needs: "Alter Topic:rich"},
	{pattern: "GET /v1/sql", query: "?q=FROM+pay", needs: read, without: 404, shows: column},
	{pattern: "GET /v1/queries", needs: administer, shows: "queries"},
	{pattern: "DELETE /v1/queries/{id}", needs: administer, with: 404},

	{pattern: "POST /{topic}/messages", body: "{}", needs: write, with: 201},
	{pattern: "POST /{topic}/partitions/{partition}/messages", body: "{}", needs: write, with: 201},
	{pattern: "POST /{topic}/publishers/{publisher}/messages", body: "{}", needs: write, with: 201},
	{pattern: "POST /v1/topics/{topic}/records", body: "{}", needs: write, with: 201},
	{pattern: "GET /v1/topics/{topic}/partitions/{partition}/records", needs: read, shows: column},
	{pattern: "GET /v1/topics/{topic}/events", query: "?from=99", needs: read, with: 416},
	{pattern: "POST /v1/triggers", body: `{"name":"pay","topic":"pay"}`, needs: administer, with: 400},
	{pattern: "GET /v1/triggers", needs: administer},
	{pattern: "POST /v1/triggers/{name}/pause", needs: administer, with: 404},
	{pattern: "POST /v1/triggers/{name}/resume", needs: administer, with: 404},
	{pattern: "DELETE /v1/triggers/{name}", needs: administer, with: 404},
	{pattern: "POST /v1/jobs", body: `{"name":"pay","topic":"sums","window":"1y","sql":"SELECT salary FROM pay"}`, needs: read + ",Write Topic:sums,Create Topic:sums"},
	{pattern: "GET /v1/jobs", needs: administer, without: 200, shows: column},
	{pattern: "POST /v1/jobs/{name}/pause", needs: administer, without: 404},
	{pattern: "POST /v1/jobs/{name}/resume", needs: administer, without: 404},
	{pattern: "DELETE /v1/jobs/{name}", needs: administer, without: 404},

	{pattern: "POST /iceberg/v1/oauth/tokens", open: true, with: 400},
	{pattern: "GET /iceberg/v1/config"},
	{pattern: "GET /iceberg/v1/namespaces"},
	{pattern: "GET /iceberg/v1/namespaces/{namespace}"},
	{pattern: "GET /iceberg/v1/namespaces/{namespace}/tables", needs: read, without: 200, shows: "pay"},
	{pattern: "GET /iceberg/v1/namespaces/{namespace}/tables/{name}", needs: read, without: 404, shows: column},
	{pattern: "POST /iceberg/v1/namespaces/{namespace}/tables/{name}/metrics", with: 204},
	{pattern: "GET /iceberg/v1/namespaces/{namespace}/views"},
	{pattern: "GET /iceberg/v1/namespaces/{namespace}/views/{name}", with: 404},

	{pattern: "GET /v1/tables", needs: describe, without: 200, shows: column},
	{pattern: "GET /v1/tables/{name}", needs: describe, without: 404, shows: column},
	{pattern: "PATCH /v1/tables/{name}", body: `{"add":"note VARCHAR"}`, needs: alter, shows: "note"},
	{pattern: "POST /v1/tables/{name}/pause", needs: alter, shows: "paused"},
	{pattern: "POST /v1/tables/{name}/resume", needs: alter},
	{pattern: "POST /v1/tables/{name}/rebuild", needs: alter},
	{pattern: "POST /v1/tables", body: `{"name":"copy","topic":"pay"}`, needs: alter + ",Create Topic:copy"},
	{pattern: "DELETE /v1/tables/{name}", needs: alter, shows: "dropped"},

	{pattern: "GET /registry/{$}"},
	{pattern: "GET /registry/contexts"},
	{pattern: "GET /registry/schemas/types"},
	{pattern: "POST /registry/subjects/{subject}/versions", body: paySchema, needs: write},
	{pattern: "GET /registry/schemas", needs: describe, without: 200, shows: column},
	{pattern: "GET /registry/schemas/ids/{id}", needs: describe, without: 404, shows: column},
	{pattern: "GET /registry/schemas/ids/{id}/schema", needs: describe, without: 404, shows: column},
	{pattern: "GET /registry/schemas/ids/{id}/subjects", needs: describe, without: 404, shows: "pay-value"},
	{pattern: "GET /registry/schemas/ids/{id}/versions", needs: describe, without: 404, shows: "pay-value"},
	{pattern: "GET /registry/schemas/guids/{guid}", needs: describe, without: 404, shows: column},
	{pattern: "GET /registry/subjects", needs: describe, without: 200, shows: "pay-value"},
	{pattern: "POST /registry/subjects/{subject}", body: paySchema, needs: describe, shows: column},
	{pattern: "GET /registry/subjects/{subject}/metadata", needs: describe, with: 404},
	{pattern: "GET /registry/subjects/{subject}/versions", needs: describe},
	{pattern: "GET /registry/subjects/{subject}/versions/{version}", needs: describe, shows: column},
	{pattern: "GET /registry/subjects/{subject}/versions/{version}/schema", needs: describe, shows: column},
	{pattern: "GET /registry/subjects/{subject}/versions/{version}/referencedby", needs: describe},
	{pattern: "POST /registry/compatibility/subjects/{subject}/versions", body: paySchema, needs: describe},
	{pattern: "POST /registry/compatibility/subjects/{subject}/versions/{version}", body: paySchema, needs: describe},
	{pattern: "POST /registry/subjects/{subject}/import", body: `{"schema":"\"int\"","id":9}`, needs: administer},
	{pattern: "GET /registry/config"},
	{pattern: "PUT /registry/config", body: `{"compatibility":"FULL"}`, needs: administer},
	{pattern: "DELETE /registry/config", needs: administer},
	{pattern: "PUT /registry/config/{subject}", body: `{"compatibility":"NONE"}`, needs: "AlterConfigs Topic:pay"},
	{pattern: "GET /registry/config/{subject}", needs: describe, shows: "NONE"},
	{pattern: "DELETE /registry/config/{subject}", needs: "AlterConfigs Topic:pay"},
	{pattern: "GET /registry/mode"},
	{pattern: "PUT /registry/mode", body: `{"mode":"READWRITE"}`, needs: administer},
	{pattern: "DELETE /registry/mode", needs: administer},
	{pattern: "PUT /registry/mode/{subject}", body: `{"mode":"READONLY"}`, needs: administer},
	{pattern: "GET /registry/mode/{subject}", needs: describe, shows: "READONLY"},
	{pattern: "DELETE /registry/mode/{subject}", needs: administer},
	{pattern: "DELETE /registry/subjects/{subject}/versions/{version}", needs: "Delete Topic:pay"},
	{pattern: "DELETE /registry/subjects/{subject}", needs: "Delete Topic:pay"},
}

func TestEveryRouteHasACase(t *testing.T) {
	for _, pattern := range httpapi.Patterns() {
		if !slices.ContainsFunc(routeCases, func(c routeCase) bool { return c.pattern == pattern }) {
			t.Errorf("%s has no case in routeCases: say who may use it, there and in docs/security.md", pattern)
		}
	}
}

func TestEveryRouteKeepsItsRule(t *testing.T) {
	g := startGuarded(t)
	g.fill("pay", `{"salary":1}`)
	var registered struct{ GUID string }
	check.OK(t, json.Unmarshal([]byte(g.expect(g.as("root"), "POST /registry/subjects/pay-value/versions", paySchema, 200)), &registered))
	names := strings.NewReplacer("{name}", "pay", "{namespace}", "tables", "{publisher}", "p", "{name...}", "file", "{topic}", "pay", "{partition}", "0",
		"{subject}", "pay-value", "{version}", "1", "{id}", "1", "{guid}", registered.GUID, "{$}", "", "{file...}", "app.js", "{profile...}", "heap")

	// An ACL for everyone is not one for those who have not logged in.
	g.allow("*", "All Topic:other", "All Group:*")
	g.allow("ANONYMOUS", "All Topic:*", "All Cluster:kafka-cluster")
	for i, c := range routeCases {
		request := names.Replace(c.pattern) + c.query
		if c.open {
			g.expect(g.as(""), request, c.body, cmp.Or(c.with, 200))
		} else {
			g.expect(g.as(""), request, c.body, 401)
		}

		rights := strings.FieldsFunc(c.needs, func(r rune) bool { return r == ',' })
		for lacks := range rights {
			user := fmt.Sprintf("lacking-%d-%d", i, lacks)
			g.allow(user, slices.Delete(slices.Clone(rights), lacks, lacks+1)...)
			g.allow(user, nearMisses[rights[lacks]]...)
			status, text := g.call(g.as(user), request, c.body)
			// SQL tells a user who may not read a table that there is none.
			if want := cmp.Or(c.without, 403); status != want && (rights[lacks] != read || len(rights) == 1 || status != 404) {
				t.Errorf("%s without %s: got %d %s; want %d", request, rights[lacks], status, text, want)
			}
			if strings.Contains(text, cmp.Or(c.shows, column)) {
				t.Errorf("%s without %s tells too much: %s", request, rights[lacks], text)
			}
		}

		user := fmt.Sprintf("having-%d", i)
		g.allow(user, rights...)
		if text := g.expect(g.as(user), request, c.body, cmp.Or(c.with, 200)); !strings.Contains(text, c.shows) {
			t.Errorf("%s with %s lacks %q: %s", request, c.needs, c.shows, text)
		}
	}
}

// nearMisses are rights that must not stand in for another.
var nearMisses = map[string][]string{
	"Create Topic:copy":      {"Create Topic:pay"},
	administer:               {inspect, "AlterConfigs Cluster:kafka-cluster", "All Topic:*"},
	inspect:                  {"All Topic:*"},
	describe:                 {administer},
	read:                     {administer, "Write Topic:pay", "Read Topic:PAY"},
	alter:                    {administer, "Write Topic:pay", "AlterConfigs Topic:pay"},
	write:                    {read, alter},
	"Delete Topic:pay":       {read, "Write Topic:pay"},
	"AlterConfigs Topic:pay": {read, "Write Topic:pay"},
}

func TestASchemaCannotReferToAHiddenOne(t *testing.T) {
	g := startGuarded(t)
	g.expect(g.as("root"), "POST /registry/subjects/pay-value/versions", paySchema, 200)
	g.allow("eve", "All Topic:own")
	const referring = `{"schema":"[\"R\"]","references":[{"name":"R","subject":"pay-value","version":1}]}`
	for _, path := range []string{"/subjects/own-key/versions", "/subjects/own-key", "/compatibility/subjects/own-key/versions"} {
		check.Equal(t, path, strings.Contains(g.expect(g.as("eve"), "POST /registry"+path, referring, 403), `"error_code":40301`), true)
	}
	g.allow("eve", describe)
	g.expect(g.as("eve"), "POST /registry/subjects/own-key/versions", referring, 200)
}
