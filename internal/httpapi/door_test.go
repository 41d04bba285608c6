package httpapi_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/auth/certs/certstest"
	"github.com/penstock-io/penstock/internal/auth/token/tokentest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

func TestEachWayToLogIn(t *testing.T) {
	g := startGuarded(t)
	check.OK(t, g.root.SetPassword(t.Context(), "alice", "correct horse"))
	g.allow("alice", "Describe Cluster:kafka-cluster")
	password := func(password string) login.Login {
		return login.Login{TLS: g.site.TLS(), User: "alice", Password: password}
	}
	const request = "GET /v1/users"

	g.expect(password("correct horse"), request, "", 200)
	g.expect(g.as("alice"), request, "", 200)
	g.expect(login.Login{TLS: g.site.TLS(g.site.User("alice"))}, request, "", 200)
	g.expect(login.Login{TLS: g.site.TLS(g.site.User("bob"))}, request, "", 403)

	g.expect(password("wrong horse"), request, "", 401)
	expired, foreign := g.issuer.Sign("alice", -time.Second), tokentest.NewIssuer(t).Sign("alice", time.Hour)
	for _, header := range []string{"Bearer " + expired, "Bearer " + foreign, "Basic horse", "horse"} {
		// A good certificate does not make up for a bad header.
		text := g.expect(login.Login{TLS: g.site.TLS(g.site.User("alice"))}, request, "", 401, "Authorization", header)
		check.Equal(t, "the refusal", text, `{"error":"authentication failed"}`+"\n")
	}
	g.expect(g.as("root"), "PUT /v1/users/alice", `{"horse": horse}`, 400)

	check.OK(t, g.root.DeleteUser(t.Context(), "alice"))
	g.expect(password("correct horse"), request, "", 401)
	for range 8 { // which makes ten for the name
		g.expect(password("guess"), request, "", 401)
	}
	g.expect(password("guess"), request, "", 429)
	g.expect(g.as(""), "GET /healthz", "", 200)

	audit := g.audited()
	for text, want := range map[string]bool{
		"HTTP Basic": true, "HTTP Bearer": true, "failed to log in": true, "added an ACL": true, `"denied","principal":"User:bob"`: true,
		"horse": false, expired: false,
	} {
		check.Equal(t, "the audit log has "+text, strings.Contains(audit, text), want)
	}
}

func TestABadCertificateGetsNoAnswer(t *testing.T) {
	g := startGuarded(t, func(s *server.Security) { s.ClientCert = certs.Required })
	reach := func(shown ...certs.Pair) error {
		_, err := check.Must(client.New(g.HTTPAddr(), login.Login{TLS: g.site.TLS(shown...)})).Cluster(t.Context())
		return err
	}
	good, revoked := g.site.User("alice"), g.site.User("bob")
	check.OK(t, reach(revoked))
	g.site.SetRevoked(revoked)
	check.Eventually(t, "the revocation holds", func() bool { return reach(revoked) != nil })
	for reason, shown := range map[string][]certs.Pair{
		"showed no certificate": nil,
		"is revoked":            {revoked},
		"has expired":           {check.Must(g.site.Client("carol", -time.Minute))},
		"unknown authority":     {certstest.New(t).User("alice")},
	} {
		check.Equal(t, "refused when it "+reason, reach(shown...) != nil, true)
		g.expectAudit(reason)
	}
	check.OK(t, reach(good))
}

func TestAWebPageCannotUseAVisitorsBrowser(t *testing.T) {
	g := startGuarded(t)
	open := &guarded{t: t, Server: servertest.Start(t)}
	for door, as := range map[*guarded]login.Login{g: g.as("root"), open: {}} {
		for _, request := range []string{"POST /v1/sql", "POST /v1/cluster/accept-loss", "PUT /registry/config", "PUT /v1/users/eve"} {
			door.expect(as, request, "SELECT 1", 403, "Sec-Fetch-Site", "cross-site")
			door.expect(as, request, "SELECT 1", 403, "Origin", "https://page.example")
		}
		door.expect(as, "POST /v1/sql", "SELECT 1", 200, "Origin", door.HTTPURL())
		for host, want := range map[string]int{"page.example": 403, "localhost.page.example:80": 403, "LOCALHOST:1": 200, "[::1]:1": 200} {
			door.expect(as, "GET /v1/tables", "", want, "Host", host)
			door.expect(as, "GET /registry/subjects", "", want, "Host", host)
		}
		door.expect(as, "GET /healthz", "", http.StatusRequestHeaderFieldsTooLarge, "Padding", strings.Repeat("x", 70<<10))
	}
	g.expect(g.as("root"), "GET /v1/tables", "", 200, "Host", "broker.example:8092")
	g.expectAudit(`"refused","claimed":"page.example"`, `"refused","claimed":"https://page.example"`)
}
