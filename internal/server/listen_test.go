package server

import (
	"net"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/check"
)

func TestTheDefaultsAreLoopback(t *testing.T) {
	c := DefaultConfig()
	for _, addr := range []string{c.KafkaAddr, c.HTTPAddr} {
		check.Equal(t, addr+" is loopback", check.Must(net.ResolveTCPAddr("tcp", addr)).IP.IsLoopback(), true)
	}
}

// It binds no socket.
func TestListeningBeyondLoopback(t *testing.T) {
	own, mutual := certs.Files{Cert: "c", Key: "k"}, certs.Files{Cert: "c", Key: "k", ClientCA: "ca"}
	const refused, anyone, plain = "add --auth, or --allow-anonymous", "anyone who can reach", "no TLS"
	for _, tc := range []struct {
		addr     string
		security Security
		want     string // in the refusal, or else the warning
	}{
		{"127.0.0.1:1", Security{}, ""},
		{"[::1]:1", Security{}, ""},
		{":1", Security{}, refused},
		{"0.0.0.0:1", Security{}, refused},
		{"[::]:1", Security{}, refused},
		{":1", Security{TLS: own}, refused},
		{":1", Security{TLS: mutual, ClientCert: certs.Optional}, refused},
		{":1?tls=off", Security{TLS: mutual, ClientCert: certs.Required}, refused},
		{":1?client-cert=none", Security{TLS: mutual, ClientCert: certs.Required}, refused},
		{":1", Security{TLS: mutual, ClientCert: certs.Required}, ""},
		{":1", Security{AllowAnonymous: true}, anyone},
		{":1", Security{Auth: true}, plain},
		{":1", Security{Auth: true, TLS: own}, ""},
	} {
		var got string
		l := Listener{Addr: tc.addr}
		if at, err := l.resolve("http", tc.security); err != nil {
			got = err.Error()
		} else {
			got = l.risk(at.IP, tc.security)
		}
		if !strings.Contains(got, tc.want) || tc.want == "" && got != "" || tc.want != refused && strings.Contains(got, refused) {
			t.Errorf("%s with %+v: got %q, want %q", tc.addr, tc.security, got, tc.want)
		}
	}
}
