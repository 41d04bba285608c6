package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/server"
)

func securityFlags(cmd *cobra.Command, c *server.Security) {
	flags := cmd.Flags()
	flags.BoolVar(&c.Auth, "auth", c.Auth, "make every client log in, and allow only what an ACL allows")
	flags.BoolVar(&c.AllowAnonymous, "allow-anonymous", c.AllowAnonymous, "listen beyond loopback without --auth, so that anyone who can connect may do anything")
	flags.StringVar(&c.AdminPasswordFile, "admin-password-file", c.AdminPasswordFile, "make admin a super user, and create it with the password in this `FILE` if it is missing")
	flags.Var((*superUsers)(&c.SuperUsers), "super-user", "a user whom ACLs do not bind; may be repeated")
	flags.StringVar(&c.Tokens.JWKS, "jwks", c.Tokens.JWKS, "take JWTs signed by the keys at this `URL` or in this file")
	flags.StringVar(&c.Tokens.Issuer, "jwt-issuer", c.Tokens.Issuer, "the `ISSUER` that a JWT must have")
	flags.StringVar(&c.Tokens.Audience, "jwt-audience", c.Tokens.Audience, "the `AUDIENCE` that a JWT must have")
	flags.StringVar(&c.Tokens.Claim, "jwt-claim", c.Tokens.Claim, "the `CLAIM` of a JWT that names its user (default sub)")
	flags.StringVar(&c.AuditLog, "audit-log", c.AuditLog, "append logins, denials and administrators' changes to this `FILE` (default: the broker's log)")
	flags.StringVar(&c.TLS.Cert, "tls-cert", c.TLS.Cert, "serve TLS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&c.TLS.Key, "tls-key", c.TLS.Key, "the PEM `FILE` with that certificate's key")
	flags.StringVar(&c.TLS.ClientCA, "tls-client-ca", c.TLS.ClientCA, "ask clients for certificates from the authorities in this PEM `FILE`")
	choiceFlag(cmd, &c.ClientCert, "tls-client-cert", "with --tls-client-ca, whether a client must show a certificate", certs.Required, certs.Optional, certs.None)
	flags.StringVar(&c.TLS.CRL, "tls-crl", c.TLS.CRL, "refuse the certificates on the revocation lists in this `FILE`")
	choiceFlag(cmd, &c.Principal, "tls-principal", "the part of a certificate that names its user", certs.Subject, certs.CommonName, certs.DNS, certs.URI, certs.Email)
	flags.StringVar(&c.PrincipalRules, "tls-principal-rules", c.PrincipalRules, "`RULES` that rewrite that name, as in Kafka's ssl.principal.mapping.rules")
	flags.Var((*httpHosts)(&c.HTTPHosts), "http-host", "a name that HTTP answers to, besides localhost, the machine's and those advertised; may be repeated")
	flags.Var((*targets)(&c.TriggerTargets), "trigger-allow", "let triggers post to this URL, and any under it; may be repeated")
	flags.IntVar(&c.MaxConnections, "max-connections", c.MaxConnections, "the `COUNT` of connections that may be open, for each protocol")
	flags.IntVar(&c.MaxConnectionsPerHost, "max-connections-per-host", c.MaxConnectionsPerHost, "the same `COUNT` for one client address")
}

// superUsers is the flag --super-user. Semicolons separate several, as in Kafka, since a subject has commas and spaces.
type superUsers []string

func (all *superUsers) Set(text string) error {
	for each := range strings.SplitSeq(text, ";") {
		if name := strings.TrimSpace(each); name != "" {
			*all = append(*all, name)
		}
	}
	return nil
}

func (*superUsers) String() string { return "" }

func (*superUsers) Type() string { return "NAME..." }

// httpHosts is the flag --http-host. Commas or spaces separate several.
type httpHosts []string

func (all *httpHosts) Set(text string) error {
	*all = append(*all, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
	return nil
}

func (*httpHosts) String() string { return "" }

func (*httpHosts) Type() string { return "NAME..." }
