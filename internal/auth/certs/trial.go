package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// backdating lets a machine whose clock is behind accept a new certificate.
const backdating = time.Hour

// Pair is a certificate and its private key, in PEM.
type Pair struct{ Cert, Key []byte }

// TLS returns the pair as a client or a server takes it.
func (p Pair) TLS() (tls.Certificate, error) { return tls.X509KeyPair(p.Cert, p.Key) }

// Authority signs certificates for a trial.
type Authority struct {
	Pair
	parsed tls.Certificate
}

// NewAuthority makes one that lasts for a time.
func NewAuthority(name string, life time.Duration) (*Authority, error) {
	p, err := issue(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}, life)
	if err != nil {
		return nil, err
	}
	return LoadAuthority(p)
}

// LoadAuthority takes up one that was made before.
func LoadAuthority(p Pair) (*Authority, error) {
	parsed, err := p.TLS()
	if err == nil && !parsed.Leaf.IsCA {
		err = errors.New("the certificate is not an authority's")
	}
	return &Authority{p, parsed}, err
}

// Server issues a broker's certificate for some names and addresses.
func (a *Authority) Server(life time.Duration, hosts ...string) (Pair, error) {
	c := leaf("penstock", x509.ExtKeyUsageServerAuth)
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			c.IPAddresses = append(c.IPAddresses, ip)
		} else {
			c.DNSNames = append(c.DNSNames, host)
		}
	}
	return issue(a, c, life)
}

// Client issues a certificate whose subject is CN=name.
func (a *Authority) Client(name string, life time.Duration) (Pair, error) {
	return issue(a, leaf(name, x509.ExtKeyUsageClientAuth), life)
}

func leaf(name string, usage x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{usage}}
}

// issue gives a certificate a new key. With no authority it signs itself.
func issue(by *Authority, c *x509.Certificate, life time.Duration) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	c.NotBefore, c.NotAfter, c.BasicConstraintsValid = time.Now().Add(min(life, 0)-backdating), time.Now().Add(life), true
	parent, signer := c, crypto.PrivateKey(key)
	if by != nil {
		parent, signer = by.parsed.Leaf, by.parsed.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, c, parent, key.Public(), signer)
	if err != nil {
		return Pair{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return Pair{inPEM("CERTIFICATE", der), inPEM("PRIVATE KEY", keyDER)}, err
}

func inPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
