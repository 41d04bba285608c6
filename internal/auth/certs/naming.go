package certs

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

// Source is the part of a certificate that names its holder.
type Source string

// The sources. The last three are kinds of subject alternative name.
const (
	Subject    Source = "subject"
	CommonName Source = "cn"
	DNS        Source = "dns"
	URI        Source = "uri"
	Email      Source = "email"
)

// Naming turns a certificate into a principal. The zero value takes the whole subject, as Kafka does.
type Naming struct {
	source Source
	rules  []mapping
}

// mapping is one of Kafka's ssl.principal.mapping.rules.
type mapping struct {
	pattern     *regexp.Regexp
	replacement string
	letters     string // L or U, to change the result's case
}

var (
	ruleSyntax  = regexp.MustCompile(`^\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))\s*(?:,|$)`)
	groupNumber = regexp.MustCompile(`\$(\d+)`)
	unchanged   = mapping{pattern: regexp.MustCompile(`(?s)^.*$`), replacement: "$0"}
)

// ParseNaming reads rules such as RULE:^CN=(.*?),OU=Services$/$1/L,DEFAULT. No rules means DEFAULT.
func ParseNaming(source Source, rules string) (Naming, error) {
	n := Naming{source: source}
	for rules != "" {
		parts := ruleSyntax.FindStringSubmatch(rules)
		if parts == nil {
			return n, fmt.Errorf("expected RULE:PATTERN/REPLACEMENT/ with an optional L or U, or DEFAULT, at %q", rules)
		}
		rules = rules[len(parts[0]):]
		if !strings.Contains(parts[0], "RULE:") {
			n.rules = append(n.rules, unchanged)
			continue
		}
		pattern, err := regexp.Compile(`^(?:` + parts[1] + `)$`)
		if err != nil {
			return n, err
		}
		replacement := groupNumber.ReplaceAllString(strings.ReplaceAll(parts[2], `\/`, "/"), "$${$1}")
		n.rules = append(n.rules, mapping{pattern, replacement, parts[3]})
	}
	return n, nil
}

// Principal applies the first rule that matches the whole of one of the certificate's names.
func (n Naming) Principal(c *x509.Certificate) (acl.Principal, error) {
	rules, names := n.rules, n.namesIn(c)
	if rules == nil {
		rules = []mapping{unchanged}
	}
	for _, rule := range rules {
		if i := slices.IndexFunc(names, rule.pattern.MatchString); i >= 0 {
			return acl.User(rule.apply(names[i])), nil
		}
	}
	return "", fmt.Errorf("no principal rule matches the certificate's %s %q", cmp.Or(n.source, Subject), names)
}

func (m mapping) apply(name string) string {
	name = string(m.pattern.ExpandString(nil, m.replacement, name, m.pattern.FindStringSubmatchIndex(name)))
	switch m.letters {
	case "L":
		return strings.ToLower(name)
	case "U":
		return strings.ToUpper(name)
	}
	return name
}

func (n Naming) namesIn(c *x509.Certificate) (names []string) {
	switch n.source {
	case CommonName:
		return []string{c.Subject.CommonName}
	case DNS:
		return c.DNSNames
	case Email:
		return c.EmailAddresses
	case URI:
		for _, uri := range c.URIs {
			names = append(names, uri.String())
		}
		return names
	}
	return []string{subjectOf(c)}
}

// keywords are those of RFC 2253 that Java writes and Go does not.
var keywords = map[string]string{"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID"}

// subjectOf writes a subject in the certificate's own order, as Kafka's ACLs have it.
func subjectOf(c *x509.Certificate) string {
	var sets pkix.RDNSequence
	if _, err := asn1.Unmarshal(c.RawSubject, &sets); err != nil {
		return c.Subject.String()
	}
	var parts []string
	for _, set := range slices.Backward(sets) {
		var attributes []string
		for _, a := range set {
			text := pkix.RDNSequence{{a}}.String()
			if value, ok := a.Value.(string); ok && keywords[a.Type.String()] != "" {
				text = keywords[a.Type.String()] + strings.TrimPrefix(pkix.Name{CommonName: value}.String(), "CN")
			}
			attributes = append(attributes, text)
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}
