package httpapi_test

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/auth/certs/certstest"
	"github.com/penstock-io/penstock/internal/auth/token/tokentest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

// guarded is a whole broker that takes passwords, tokens and certificates. Its super user is root.
type guarded struct {
	*server.Server
	t       *testing.T
	site    *certstest.Site
	issuer  *tokentest.Issuer
	root    *client.Client
	audit   string
	dataDir string
}

func startGuarded(t *testing.T, options ...func(*server.Security)) *guarded {
	t.Parallel()
	g := &guarded{t: t, site: certstest.New(t), issuer: tokentest.NewIssuer(t), audit: filepath.Join(t.TempDir(), "audit")}
	g.Server = servertest.Start(t, func(c *server.Config) {
		s := &c.Security
		s.Auth, s.SuperUsers, s.Tokens, s.AuditLog = true, []string{"root"}, g.issuer.Config, g.audit
		s.TLS, s.ClientCert, s.Principal, s.HTTPHosts = g.site.Files, certs.Optional, certs.CommonName, []string{"broker.example"}
		c.KafkaAddr += "?tls=off"
		g.dataDir = c.DataDir
		for _, option := range options {
			option(s)
		}
	})
	g.root = check.Must(client.New(g.HTTPAddr(), g.as("root")))
	return g
}

// as returns a user's login by token. The user "" is anonymous.
func (g *guarded) as(user string) login.Login {
	l := login.Login{TLS: g.site.TLS()}
	if token := g.issuer.Sign(user, time.Hour); user != "" {
		l.Token = func() (string, error) { return token, nil }
	}
	return l
}

// acls reads lines such as "Read Topic:orders".
func acls(user string, rights ...string) (all []wire.ACL) {
	for _, right := range rights {
		parts := strings.Fields(strings.Replace(right, ":", " ", 1))
		all = append(all, wire.ACL{Principal: "User:" + user, Operation: parts[0], Kind: parts[1], Name: parts[2]})
	}
	return all
}

func (g *guarded) allow(user string, rights ...string) {
	g.t.Helper()
	check.OK(g.t, g.root.AddACLs(g.t.Context(), acls(user, rights...)))
}

// fill makes a topic with a table and one message.
func (g *guarded) fill(topic, message string) {
	g.t.Helper()
	plain := login.Login{Token: g.as("root").Token}
	kafka := check.Must(kgo.NewClient(append(plain.KafkaOptions(), kgo.SeedBrokers(g.KafkaAddr()))...))
	defer kafka.Close()
	check.Must(kadm.NewClient(kafka).CreateTopic(g.t.Context(), 1, 1, map[string]*string{"table.format": new("json")}, topic))
	check.OK(g.t, kafka.ProduceSync(g.t.Context(), &kgo.Record{Topic: topic, Value: []byte(message)}).FirstErr())
}

// call takes a request such as "GET /healthz", and headers as names and values.
func (g *guarded) call(as login.Login, request, body string, headers ...string) (status int, text string) {
	g.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := check.Must(http.NewRequestWithContext(g.t.Context(), method, g.HTTPURL()+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host, req.Close = cmp.Or(req.Header.Get("Host"), req.Host), true
	resp, err := as.HTTPClient().Do(req)
	check.OK(g.t, err)
	defer resp.Body.Close()
	if resp.Header.Get("Content-Type") == "application/octet-stream" {
		return resp.StatusCode, "" // a backup's snapshot stays open until its client leaves
	}
	return resp.StatusCode, string(check.Must(io.ReadAll(resp.Body)))
}

func (g *guarded) expect(as login.Login, request, body string, want int, headers ...string) string {
	g.t.Helper()
	status, text := g.call(as, request, body, headers...)
	if status != want {
		g.t.Errorf("%s %s %.60q: got %d %.300s; want %d", request, body, headers, status, text, want)
	}
	return text
}

func (g *guarded) audited() string { return string(check.Must(os.ReadFile(g.audit))) }

func (g *guarded) expectAudit(texts ...string) {
	g.t.Helper()
	for _, text := range texts {
		if audit := g.audited(); !strings.Contains(audit, text) {
			g.t.Errorf("the audit log lacks %s:\n%s", text, audit)
		}
	}
}
