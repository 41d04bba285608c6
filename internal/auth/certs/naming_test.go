package certs

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net/url"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestNaming(t *testing.T) {
	domain, unit, common := asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, asn1.ObjectIdentifier{2, 5, 4, 11}, asn1.ObjectIdentifier{2, 5, 4, 3}
	c := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Billing"},
		RawSubject: check.Must(asn1.Marshal(pkix.RDNSequence{
			{{Type: domain, Value: "example"}}, {{Type: unit, Value: "Shop, East"}}, {{Type: common, Value: "Billing"}},
		})),
		DNSNames: []string{"first.example", "billing.svc"}, EmailAddresses: []string{"billing@example.com"},
		URIs: []*url.URL{{Scheme: "spiffe", Host: "example", Path: "/shop/billing"}},
	}
	const subject = `CN=Billing,OU=Shop\, East,DC=example`
	for _, tc := range []struct {
		name        string
		source      Source
		rules, want string
	}{
		{"the subject is written as Java does", "", "", subject},
		{"the first rule that matches applies", Subject, `RULE:^CN=(.*),OU=Other$/$1/, RULE:^CN=(.*?),.*DC=(.*)$/$1_at_$2/L,DEFAULT`, "billing_at_example"},
		{"DEFAULT changes nothing", Subject, "RULE:other/x/,DEFAULT", subject},
		{"a rule must match the whole name", Subject, "RULE:CN=Billing|x/x/", ""},
		{"the common name", CommonName, "RULE:(.*)/$1/U", "BILLING"},
		{"the first DNS name", DNS, "", "first.example"},
		{"a DNS name that a rule chooses", DNS, `RULE:(.*)\.svc/$1/,DEFAULT`, "billing"},
		{"a URI, with its slashes escaped", URI, `RULE:spiffe:\/\/example\/shop\/(.*)/shop\/$1/`, "shop/billing"},
		{"an email address", Email, "", "billing@example.com"},
	} {
		got, err := check.Must(ParseNaming(tc.source, tc.rules)).Principal(c)
		check.Equal(t, tc.name, got.Name(), tc.want)
		check.Equal(t, tc.name+": refused", err != nil, tc.want == "")
	}
	_, err := Naming{source: DNS}.Principal(&x509.Certificate{})
	check.Equal(t, "a certificate with no such name is refused", err != nil, true)
	for _, bad := range []string{"CN=a", "RULE:a/b", "RULE:(/b/", "RULE:a/b/X"} {
		_, err := ParseNaming(Subject, bad)
		check.Equal(t, bad+" is refused", err != nil, true)
	}
}
