// Package certstest makes certificates and their files for tests.
package certstest

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/check"
)

// Site is an authority, and the files of a broker on loopback that trusts it.
type Site struct {
	*certs.Authority
	Files certs.Files
	t     testing.TB
	dir   string
}

// New makes one. All have the same name, and different keys.
func New(t testing.TB) *Site {
	s := &Site{Authority: check.Must(certs.NewAuthority("test authority", 24*time.Hour)), t: t, dir: t.TempDir()}
	s.Files.ClientCA = s.Write("ca.pem", s.Cert)
	s.Renew()
	s.SetRevoked()
	return s
}

// Write replaces a file at one stroke, and returns its path.
func (s *Site) Write(name string, content []byte) string {
	path := filepath.Join(s.dir, name)
	check.OK(s.t, os.WriteFile(path+".new", content, 0o600))
	check.OK(s.t, os.Rename(path+".new", path))
	return path
}

// Renew gives the broker a new certificate.
func (s *Site) Renew() certs.Pair {
	p := check.Must(s.Server(time.Hour, "127.0.0.1", "localhost"))
	s.Files.Cert, s.Files.Key = s.Write("server.pem", p.Cert), s.Write("server.key", p.Key)
	return p
}

// SetRevoked replaces the revocation list.
func (s *Site) SetRevoked(all ...certs.Pair) {
	s.Files.CRL = s.Write("revoked.crl", pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: s.RevocationList(all...)}))
}

// RevocationList returns one in DER.
func (s *Site) RevocationList(all ...certs.Pair) []byte {
	now, own := time.Now(), check.Must(tls.X509KeyPair(s.Cert, s.Key))
	list := &x509.RevocationList{Number: big.NewInt(now.UnixNano()), ThisUpdate: now.Add(-time.Minute), NextUpdate: own.Leaf.NotAfter}
	for _, p := range all {
		serial := check.Must(tls.X509KeyPair(p.Cert, p.Key)).Leaf.SerialNumber
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, x509.RevocationListEntry{SerialNumber: serial, RevocationTime: now})
	}
	return check.Must(x509.CreateRevocationList(rand.Reader, list, own.Leaf, own.PrivateKey.(crypto.Signer)))
}

// User issues a certificate for CN=name that lasts an hour.
func (s *Site) User(name string) certs.Pair { return check.Must(s.Client(name, time.Hour)) }

// TLS returns the settings of a client that trusts the broker, and shows a certificate if it is given one.
func (s *Site) TLS(shown ...certs.Pair) *tls.Config {
	c := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	c.RootCAs.AppendCertsFromPEM(s.Cert)
	for _, p := range shown {
		c.Certificates = append(c.Certificates, check.Must(p.TLS()))
	}
	return c
}
