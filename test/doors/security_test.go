package doors

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/auth/certs/certstest"
	"github.com/penstock-io/penstock/internal/auth/token/tokentest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

// guarded has the table sales, which ann may read, and the table payroll, which she may not.
type guarded struct {
	*servertest.User
	site   *certstest.Site
	issuer *tokentest.Issuer
}

func startGuarded(t *testing.T) guarded {
	t.Parallel()
	g := guarded{site: certstest.New(t), issuer: tokentest.NewIssuer(t)}
	broker := servertest.Start(t, quiet(t), func(c *server.Config) {
		s := &c.Security
		s.Auth, s.SuperUsers, s.Tokens = true, []string{"root"}, g.issuer.Config
		s.TLS, s.ClientCert, s.Principal = g.site.Files, certs.Optional, certs.CommonName
	})
	g.User = servertest.Use(t, broker, login.Login{TLS: g.site.TLS(g.site.User("root"))})
	fill(g.User)
	g.CreateTable("payroll", wire.TableSpec{})
	g.SQL("CREATE VIEW wages AS FROM payroll")
	check.OK(t, g.API.SetPassword(t.Context(), "ann", "secret"))
	check.OK(t, g.API.AddACLs(t.Context(), []wire.ACL{{Principal: "User:ann", Operation: "Read", Kind: "Topic", Name: "sales"}}))
	return g
}

func (g guarded) connect(user, password string, secured *tls.Config) (*pgx.Conn, error) {
	config := check.Must(pgx.ParseConfig(postgresURL(g.User) + "?sslmode=disable"))
	if config.User, config.Password, config.TLSConfig = user, password, secured; secured != nil {
		secured.ServerName = config.Host
	}
	conn, err := pgx.ConnectConfig(g.Context(), config)
	if err == nil {
		g.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	return conn, err
}

func TestPostgresKeepsTheRules(t *testing.T) {
	g, ctx := startGuarded(t), t.Context()
	_, err := g.connect("ann", "secret", nil)
	check.Fails(t, err, "only TLS")
	_, err = g.connect("ann", "wrong", g.site.TLS())
	expectCode(t, err, "28P01")
	_, err = g.connect("$token", g.issuer.Sign("ann", -time.Hour), g.site.TLS())
	expectCode(t, err, "28P01")

	byPassword := check.Must(g.connect("ann", "secret", g.site.TLS()))
	for _, conn := range []*pgx.Conn{
		byPassword, check.Must(g.connect("$token", g.issuer.Sign("ann", time.Hour), g.site.TLS())), check.Must(g.connect("root", "", g.site.TLS(g.site.User("ann")))),
	} {
		var seen string
		check.OK(t, conn.QueryRow(ctx, "SELECT current_user || string_agg(DISTINCT relname) FROM pg_class").Scan(&seen))
		check.Equal(t, "who sees what", seen, "annsales")
		for sql, code := range map[string]string{"FROM payroll": "42P01", "FROM wages": "42P01", "INSERT INTO topics.sales (id) VALUES (1)": "42501", "DROP VIEW wages": "42501"} {
			_, err := conn.Exec(ctx, sql)
			expectCode(t, err, code)
		}
	}
	check.OK(t, g.API.SetPassword(ctx, "ann", "another"))
	check.Fails(t, byPassword.Ping(ctx), "password has changed")
}

func TestAStatementKnowsItsAuthor(t *testing.T) {
	g := startGuarded(t)
	g.SQL("UPDATE sales SET item = CURRENT_USER")
	g.SQL("CREATE VIEW sales_reader AS SELECT session_user AS reader FROM sales")
	check.OK(t, g.API.AddACLs(t.Context(), []wire.ACL{{Principal: "User:ann", Operation: "Read", Kind: "Topic", Name: "sales_reader"}}))
	conn := check.Must(g.connect("ann", "secret", g.site.TLS()))
	for sql, want := range map[string]string{
		"SELECT concat_ws(' ', current_user, current_role, user, item) FROM sales": "ann ann ann root",
		"SELECT concat_ws(' ', current_user, current_role, user) FROM pg_roles":    "ann ann ann",
		"FROM sales_reader": "ann",
		"SELECT user FROM (SELECT item AS user FROM sales)": "root",
	} {
		var got string
		check.OK(t, conn.QueryRow(t.Context(), sql).Scan(&got))
		check.Equal(t, sql, got, want)
	}
}

func TestFlightKeepsTheRules(t *testing.T) {
	g, ctx := startGuarded(t), t.Context()
	over := func(secured *tls.Config) *flightsql.Client {
		return fly(g.User, grpc.WithTransportCredentials(credentials.NewTLS(secured)))
	}
	c := over(g.site.TLS())
	_, err := c.GetCatalogs(ctx)
	check.Equal(t, "no login", status.Code(err), codes.Unauthenticated)
	_, err = c.Client.AuthenticateBasicToken(ctx, "ann", "wrong")
	check.Equal(t, "a wrong password", status.Code(err), codes.Unauthenticated)

	byPass := check.Must(c.Client.AuthenticateBasicToken(ctx, "ann", "secret"))
	forRoot := check.Must(over(g.site.TLS(g.site.User("root"))).Execute(ctx, "FROM payroll"))
	for as, c := range map[context.Context]*flightsql.Client{
		byPass: c, metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+g.issuer.Sign("ann", time.Hour)): c, ctx: over(g.site.TLS(g.site.User("ann"))),
	} {
		check.Has(t, check.Must(fetch(as, c, check.Must(c.Execute(as, "FROM sales")))), "jam")
		listed := check.Must(fetch(as, c, check.Must(c.GetTables(as, &flightsql.GetTablesOpts{}))))
		check.Equal(t, listed, strings.Count(listed, "table_name"), 2)
		_, err = fetch(as, c, forRoot)
		check.Fails(t, err, "no table payroll")
		_, err = c.ExecuteUpdate(as, "INSERT INTO topics.sales (id) VALUES (1)")
		check.Equal(t, "an INSERT", status.Code(err), codes.PermissionDenied)
	}
	check.OK(t, g.API.SetPassword(ctx, "ann", "another"))
	_, err = c.GetCatalogs(byPass)
	check.Equal(t, "a pass for an old password", status.Code(err), codes.Unauthenticated)
}

func TestIcebergTradesAPasswordForAPass(t *testing.T) {
	g := startGuarded(t)
	anyone := servertest.Use(t, g.Broker, login.Login{TLS: g.site.TLS()})
	const tokens, form = "POST /iceberg/v1/oauth/tokens", "grant_type=client_credentials&client_id=ann&client_secret="
	check.Has(t, anyone.Call(401, tokens, form+"wrong", "Content-Type", "application/x-www-form-urlencoded"), "invalid_client")
	var granted struct {
		Pass string `json:"access_token"`
	}
	check.OK(t, json.Unmarshal([]byte(anyone.Call(200, tokens, form+"secret", "Content-Type", "application/x-www-form-urlencoded")), &granted))
	anyone.Call(200, "GET "+namespaces+"tables/tables/sales", "", "Authorization", "Bearer "+granted.Pass)
	anyone.Call(404, "GET "+namespaces+"topics/tables/payroll", "", "Authorization", "Bearer "+granted.Pass)
	check.OK(t, g.API.SetPassword(t.Context(), "root", "secret"))
	for _, forged := range []string{"pass.", strings.Replace(granted.Pass, ".YW5u.", ".cm9vdA.", 1), granted.Pass[:len(granted.Pass)-4]} {
		check.Has(t, anyone.Call(401, "GET /iceberg/v1/config", "", "Authorization", "Bearer "+forged), "NotAuthorizedException")
	}
}
