package certs_test

import (
	"cmp"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/auth/certs/certstest"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
)

// door tells each client who it is, and then echoes.
type door struct {
	*certstest.Site
	t           *testing.T
	addr, audit string
}

func openDoor(t *testing.T, ask certs.ClientCert, rules string) *door {
	d := &door{Site: certstest.New(t), t: t, audit: filepath.Join(t.TempDir(), "audit")}
	audit := check.Must(os.Create(d.audit))
	logger := slog.New(slog.NewTextHandler(audit, nil))
	guard := check.Must(auth.Open(t.Context(), auth.Config{Catalog: catalogtest.New(t), Logger: logger}))
	keeper := check.Must(certs.Open(certs.Config{
		Files: d.Files, Naming: check.Must(certs.ParseNaming(certs.Subject, rules)), Guard: guard, Logger: logger, Interval: 5 * time.Millisecond,
	}))
	listener := keeper.Listen(check.Must(net.Listen("tcp", "127.0.0.1:0")), ask)
	t.Cleanup(func() {
		listener.Close()
		keeper.Close()
		guard.Close()
		audit.Close()
	})
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go greet(keeper, socket.(*tls.Conn))
		}
	}()
	d.addr = listener.Addr().String()
	return d
}

func greet(keeper *certs.Keeper, conn *tls.Conn) {
	defer conn.Close()
	if conn.Handshake() != nil {
		return
	}
	if who, err := keeper.Identity(new(conn.ConnectionState()), "host"); err == nil {
		_, _ = io.WriteString(conn, string(who.Principal))
		_, _ = io.Copy(conn, conn)
	}
}

// enter returns no principal to a client that is refused.
func (d *door) enter(config *tls.Config) (conn *tls.Conn, principal string) {
	conn = tls.Client(check.Must(net.Dial("tcp", d.addr)), config)
	d.t.Cleanup(func() { conn.Close() })
	check.OK(d.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn, heard(conn)
}

func (d *door) principal(config *tls.Config) string {
	conn, principal := d.enter(config)
	conn.Close()
	return principal
}

func (d *door) awaitRecord(text string) {
	d.t.Helper()
	check.Eventually(d.t, "the log says "+text, func() bool { return strings.Contains(string(check.Must(os.ReadFile(d.audit))), text) })
}

func heard(conn net.Conn) string {
	text := make([]byte, 100)
	n, _ := conn.Read(text)
	return string(text[:n])
}

func echoes(conn net.Conn) bool {
	_, err := io.WriteString(conn, "hello")
	return err == nil && heard(conn) == "hello"
}

func TestOnlyAGoodCertificateIsTaken(t *testing.T) {
	for _, ask := range []certs.ClientCert{certs.Required, certs.Optional} {
		d := openDoor(t, ask, "")
		revoked := d.User("revoked")
		d.SetRevoked(revoked)
		d.awaitRecord("reloaded")
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			as := func(shown ...certs.Pair) string {
				config := d.TLS(shown...)
				config.MaxVersion = version
				return d.principal(config)
			}
			check.Equal(t, "a good one", as(d.User("a")), "User:CN=a")
			check.Equal(t, "none", as(), map[certs.ClientCert]string{certs.Optional: "User:ANONYMOUS"}[ask])
			check.Equal(t, "an expired one", as(check.Must(d.Client("expired", -time.Minute))), "")
			check.Equal(t, "a revoked one", as(revoked), "")
			check.Equal(t, "one from a namesake of the authority", as(certstest.New(t).User("foreign")), "")
			check.Equal(t, "a broker's", as(check.Must(d.Server(time.Hour, "localhost"))), "")
		}
		for _, reason := range []string{"has expired", "is revoked", "unknown authority", "incompatible key usage"} {
			d.awaitRecord(reason)
		}
	}
}

func TestOldProtocolsAreRefused(t *testing.T) {
	d := openDoor(t, certs.None, "")
	config := d.TLS(d.User("a"))
	check.Equal(t, "a certificate that was not asked for", d.principal(config), "User:ANONYMOUS")
	config.MinVersion, config.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	check.Equal(t, "TLS 1.1", d.principal(config), "")
}

func TestACertificateThatNoRuleNamesIsRefused(t *testing.T) {
	d := openDoor(t, certs.Required, "RULE:CN=svc-(.*)/$1/,RULE:CN=anyone/*/")
	check.Equal(t, "matched", d.principal(d.TLS(d.User("svc-a"))), "User:a")
	check.Equal(t, "not matched", d.principal(d.TLS(d.User("a"))), "")
	check.Equal(t, "a reserved name", d.principal(d.TLS(d.User("anyone"))), "")
	d.awaitRecord("no principal rule matches")
}

func TestRevokingEndsAConnectionAndItsSession(t *testing.T) {
	d := openDoor(t, certs.Required, "")
	pair := d.User("a")
	config := d.TLS(pair)
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	d.principal(config)
	conn, principal := d.enter(config)
	check.Equal(t, "resumed", conn.ConnectionState().DidResume, true)
	check.Equal(t, "as", principal, "User:CN=a")
	bystander, _ := d.enter(d.TLS(d.User("b")))

	d.Write("server.key", []byte("a botched renewal"))
	d.Write("revoked.crl", d.RevocationList(pair))
	check.Eventually(t, "the connection ends", func() bool { return !echoes(conn) })
	check.Equal(t, "resuming again", d.principal(config), "")
	check.Equal(t, "another's connection", echoes(bystander), true)
}

func TestAConnectionEndsWithItsCertificate(t *testing.T) {
	t.Parallel()
	d := openDoor(t, certs.Required, "")
	var conn *tls.Conn
	check.Eventually(t, "it gets in before its certificate expires", func() bool {
		conn, _ = d.enter(d.TLS(check.Must(d.Client("a", 2*time.Second))))
		return echoes(conn)
	})
	check.Eventually(t, "it ends", func() bool { return !echoes(conn) })
	d.awaitRecord("has expired")
}

func TestNewFilesApplyWithoutARestart(t *testing.T) {
	d := openDoor(t, certs.Required, "")
	config := d.TLS(d.User("a"))
	old, _ := d.enter(config)
	renewed := check.Must(d.Renew().TLS()).Leaf
	check.Eventually(t, "the new certificate is served", func() bool {
		conn, _ := d.enter(config)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Equal(renewed)
	})
	check.Equal(t, "an older connection", echoes(old), true)

	d.Write("ca.pem", []byte("half written"))
	d.awaitRecord("no certificate in PEM")
	check.Equal(t, "with a bad file", d.principal(config), "User:CN=a")

	next := certstest.New(t)
	d.Write("ca.pem", next.Cert)
	check.Eventually(t, "the old authority's client is cut off", func() bool { return !echoes(old) })
	check.Equal(t, "the new one's", d.principal(d.TLS(next.User("b"))), "User:CN=b")
}

func TestAnExpiredRenewalIsNotServed(t *testing.T) {
	d := openDoor(t, certs.Required, "")
	expired := check.Must(d.Server(-time.Minute, "127.0.0.1"))
	d.Write("server.pem", expired.Cert)
	d.Write("server.key", expired.Key)
	d.awaitRecord("the certificate expired")
	check.Equal(t, "the client", d.principal(d.TLS(d.User("a"))), "User:CN=a")
}

func TestBadFilesAreRefusedAtTheStart(t *testing.T) {
	site := certstest.New(t)
	good, bad := site.Files, site.Write("bad.pem", []byte("nonsense"))
	for _, f := range []certs.Files{{Cert: bad}, {ClientCA: bad}, {CRL: bad}} {
		f.Cert, f.Key = cmp.Or(f.Cert, good.Cert), good.Key
		_, err := certs.Open(certs.Config{Files: f})
		check.Equal(t, "the error names the file", err != nil && strings.Contains(err.Error(), bad), true)
	}
}
