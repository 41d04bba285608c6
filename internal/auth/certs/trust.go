package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// Files names a broker's PEM files.
type Files struct {
	Cert, Key string
	ClientCA  string // the authorities whose certificates clients may show; optional
	CRL       string // one or more revocation lists, or a single one in DER; optional
}

const crlBlock = "X509 CRL"

var errRevoked = errors.New("the certificate, or one that vouches for it, is revoked")

// trust is the files at one moment. It never changes.
type trust struct {
	own         loaded[tls.Certificate]
	authorities loaded[*x509.CertPool]
	revoked     loaded[map[serial]bool]
}

// serial names one certificate.
type serial struct{ issuer, number string }

func readFiles(paths []string) (contents [][]byte, _ error) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
	}
	return contents, nil
}

func parseOwn(files ...[]byte) (tls.Certificate, error) {
	own, err := tls.X509KeyPair(files[0], files[1])
	if err == nil && time.Now().After(own.Leaf.NotAfter) {
		err = fmt.Errorf("the certificate expired at %s", own.Leaf.NotAfter.Format(time.RFC3339))
	}
	return own, err
}

func parseAuthorities(files ...[]byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(files[0]) {
		return nil, errors.New("it holds no certificate in PEM")
	}
	return pool, nil
}

// parseRevoked checks no signature and no date: the file is the operator's, and can only shut clients out.
func parseRevoked(files ...[]byte) (map[serial]bool, error) {
	var lists [][]byte
	for block, rest := pem.Decode(files[0]); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == crlBlock {
			lists = append(lists, block.Bytes)
		}
	}
	if lists == nil {
		lists = files
	}
	revoked := map[serial]bool{}
	for _, der := range lists {
		list, err := x509.ParseRevocationList(der)
		if err != nil {
			return nil, fmt.Errorf("it is not a revocation list of version 2, which openssl writes if its config has a crlnumber: %w", err)
		}
		for _, entry := range list.RevokedCertificateEntries {
			revoked[serial{string(list.RawIssuer), entry.SerialNumber.String()}] = true
		}
	}
	return revoked, nil
}

// verify returns the time until which the certificates that a client has shown are good.
func (t *trust) verify(shown []*x509.Certificate, now time.Time) (until time.Time, _ error) {
	if t.authorities.value == nil { // which would mean the machine's own
		return until, errors.New("no authority is trusted for clients")
	}
	between := x509.NewCertPool()
	for _, c := range shown[1:] {
		between.AddCert(c)
	}
	chains, err := shown[0].Verify(x509.VerifyOptions{
		Roots: t.authorities.value, Intermediates: between, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return until, err
	}
	for _, chain := range chains {
		if !slices.ContainsFunc(chain, t.isRevoked) {
			return slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter, nil
		}
	}
	return until, errRevoked
}

func (t *trust) isRevoked(c *x509.Certificate) bool {
	return t.revoked.value[serial{string(c.RawIssuer), c.SerialNumber.String()}]
}
