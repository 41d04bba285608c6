package server_test

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/auth/token"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

func onLoopback(t *testing.T) server.Config {
	c := server.DefaultConfig()
	c.DataDir, c.KafkaAddr, c.HTTPAddr, c.Logger = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", slog.New(slog.DiscardHandler)
	return c
}

// refusal returns why a broker does not start.
func refusal(t *testing.T, c server.Config) string {
	t.Helper()
	s, err := server.Start(t.Context(), c)
	if err == nil {
		t.Fatalf("it started, and stopped with %v", s.Close(t.Context()))
	}
	return err.Error()
}

func TestSettingsThatProtectNothingAreRefused(t *testing.T) {
	for want, set := range map[string]func(*server.Config){
		"add --admin-password-file or --super-user": func(c *server.Config) { c.Security.Auth = true },
		"protect nothing without --auth":            func(c *server.Config) { c.Security.SuperUsers = []string{"root"} },
		"cannot go with --allow-anonymous":          func(c *server.Config) { c.Security.Auth, c.Security.AllowAnonymous = true, true },
		"--jwt-audience need each other":            func(c *server.Config) { c.Security.Auth, c.Security.Tokens.JWKS = true, "keys.json" },
		"--tls-key need each other":                 func(c *server.Config) { c.Security.TLS.Cert = "server.pem" },
		"--tls-client-ca needs":                     func(c *server.Config) { c.Security.TLS.ClientCA = "ca.pem" },
		"--tls-crl needs":                           func(c *server.Config) { c.Security.TLS.CRL = "revoked.crl" },
		"tls=on needs":                              func(c *server.Config) { c.HTTPAddr += "?tls=on" },
		"client-cert needs":                         func(c *server.Config) { c.HTTPAddr += "?client-cert=required" },
		"the password is empty":                     func(c *server.Config) { c.Security.Auth, c.Security.AdminPasswordFile = true, os.DevNull },
	} {
		c := onLoopback(t)
		set(&c)
		if got := refusal(t, c); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheFirstAdministratorIsMadeOnce(t *testing.T) {
	c := onLoopback(t)
	c.Security.Auth, c.Security.AdminPasswordFile = true, filepath.Join(t.TempDir(), "password")
	check.OK(t, os.WriteFile(c.Security.AdminPasswordFile, []byte("first\n"), 0o600))
	admin := func(s *server.Server, password string) *client.Client {
		return check.Must(client.New(s.HTTPAddr(), login.Login{User: server.AdminName, Password: password}))
	}
	s := check.Must(server.Start(t.Context(), c))
	check.OK(t, errors.Join(admin(s, "first").SetPassword(t.Context(), server.AdminName, "second"), s.Close(t.Context())))

	s = servertest.Start(t, func(again *server.Config) { *again = c })
	check.Equal(t, "the users", len(check.Must(admin(s, "second").Users(t.Context()))), 1)
	_, err := admin(s, "first").Users(t.Context())
	check.Equal(t, "the file's password is refused", err != nil, true)
}

func TestNoURLsSecretIsLoggedOrReported(t *testing.T) {
	const secret = "hunter2"
	failing := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer failing.Close()
	at := failing.Listener.Addr().String()
	tokens := func(url string) func(*server.Config) {
		return func(c *server.Config) {
			c.Security.Auth, c.Security.SuperUsers, c.Security.Tokens = true, []string{"root"}, token.Config{JWKS: url, Issuer: "i", Audience: "a"}
		}
	}
	catalog := func(url string) func(*server.Config) {
		return func(c *server.Config) { c.CatalogURL, c.StoreURL = url, t.TempDir() }
	}
	for name, set := range map[string]func(*server.Config){
		"a catalog":                catalog("postgres://u:" + secret + "@" + at + "/db?connect_timeout=1"),
		"a catalog's parameter":    catalog("postgres://u@" + at + "/db?connect_timeout=1&password=" + secret),
		"a malformed catalog":      catalog("postgres://u:" + secret + "%zz@" + at + "/db"),
		"a catalog of other kind":  catalog("mysql://u:" + secret + "@" + at),
		"a store":                  func(c *server.Config) { c.StoreURL = "s3://key:" + secret + "@bucket" },
		"a catalog given as store": func(c *server.Config) { c.StoreURL = "postgres://u:" + secret + "@" + at },
		"a malformed registry":     func(c *server.Config) { c.RegistryURL = "http://u:" + secret + "%zz@" + at },
		"a JWKS":                   tokens("http://u:" + secret + "@" + at),
		"a password given as file": func(c *server.Config) { c.Security.Auth, c.Security.AdminPasswordFile = true, secret },
	} {
		c := onLoopback(t)
		log := check.Must(os.Create(filepath.Join(t.TempDir(), "log")))
		c.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		set(&c)
		if told := refusal(t, c) + string(check.Must(os.ReadFile(log.Name()))); strings.Contains(told, secret) {
			t.Errorf("%s: %s", name, told)
		}
		check.OK(t, log.Close())
	}
}

func TestAnotherRegistrysPasswordIsNotTold(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	s := servertest.Start(t, func(c *server.Config) { c.RegistryURL = "http://u:hunter2@" + other.Listener.Addr().String() })
	resp, err := http.Get(s.HTTPURL() + "/registry/subjects")
	check.OK(t, err)
	defer resp.Body.Close()
	if told := string(check.Must(io.ReadAll(resp.Body))); !strings.Contains(told, other.URL) || strings.Contains(told, "hunter2") {
		t.Errorf("got %s", told)
	}
}

func TestConnectionsAreLimited(t *testing.T) {
	for name, limit := range map[string]func(*server.Config){
		"in all":   func(c *server.Config) { c.Security.MaxConnections = 1 },
		"per host": func(c *server.Config) { c.Security.MaxConnectionsPerHost = 1 },
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, limit)
			var held []net.Conn
			for _, addr := range []string{s.HTTPAddr(), s.KafkaAddr()} {
				held = append(held, check.Must(net.Dial("tcp", addr)))
				excess := check.Must(net.Dial("tcp", addr))
				check.OK(t, excess.SetDeadline(time.Now().Add(5*time.Second))) // less than either door waits for a first request
				_, err := excess.Read(make([]byte, 1))
				check.Is(t, errors.Join(err, excess.Close()), io.EOF)
			}
			check.OK(t, errors.Join(held[0].Close(), held[1].Close()))
			api := check.Must(client.New(s.HTTPAddr(), login.Login{}))
			check.Eventually(t, "there is room again", func() bool { return api.Ready(t.Context()) == nil })
		})
	}
}
