package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/auth/token"
	"github.com/penstock-io/penstock/internal/trigger"
)

// AdminName is the super user that Security.AdminPasswordFile makes.
const AdminName = "admin"

// Security is the settings that say who may connect, and how.
type Security struct {
	Auth              bool     // clients must log in, and obey the ACLs
	AllowAnonymous    bool     // without that, the broker may still listen beyond loopback
	SuperUsers        []string // each a name, or a principal such as User:alice
	AdminPasswordFile string
	Tokens            token.Config // none are taken without its JWKS
	AuditLog          string       // a file; the broker's own log when empty

	TLS            certs.Files
	ClientCert     certs.ClientCert // for listeners that do not choose; it needs TLS.ClientCA
	Principal      certs.Source
	PrincipalRules string

	HTTPHosts []string // names that HTTP answers to, besides those in the broker's addresses

	TriggerTargets trigger.Targets

	// These bound the connections of each protocol.
	MaxConnections, MaxConnectionsPerHost int
}

// ErrNobodyAllowed refuses a start that would lock everyone out.
var ErrNobodyAllowed = errors.New("with --auth and no ACLs yet, nobody could do anything; add --admin-password-file or --super-user")

func defaultSecurity() Security {
	return Security{ClientCert: certs.Required, Principal: certs.Subject, MaxConnections: 100_000, MaxConnectionsPerHost: 10_000}
}

func (c Security) validate() error {
	switch {
	case (c.TLS.Cert == "") != (c.TLS.Key == ""):
		return errors.New("--tls-cert and --tls-key need each other")
	case c.TLS.ClientCA != "" && c.TLS.Cert == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case c.TLS.CRL != "" && c.TLS.ClientCA == "":
		return errors.New("--tls-crl needs --tls-client-ca")
	case !c.Auth && (c.SuperUsers != nil || c.AdminPasswordFile != "" || c.Tokens != token.Config{}):
		return errors.New("--super-user, --admin-password-file and --jwks protect nothing without --auth")
	case c.Auth && c.AllowAnonymous:
		return errors.New("--auth makes every client log in, so it cannot go with --allow-anonymous")
	case c.Tokens != token.Config{} && (c.Tokens.JWKS == "" || c.Tokens.Issuer == "" || c.Tokens.Audience == ""):
		return errors.New("--jwks, --jwt-issuer and --jwt-audience need each other")
	case c.MaxConnections < 1 || c.MaxConnectionsPerHost < 1:
		return errors.New("--max-connections and --max-connections-per-host must be at least 1")
	}
	return nil
}

func (c Security) superUsers() (all []acl.Principal) {
	for _, name := range c.SuperUsers {
		all = append(all, acl.User(strings.TrimPrefix(name, "User:")))
	}
	if c.AdminPasswordFile != "" {
		all = append(all, acl.User(AdminName))
	}
	return all
}

// warnOfExposure names each listener that other machines can reach without TLS, or without logging in.
func (s *Server) warnOfExposure() {
	for _, l := range append(slices.Clip(s.kafkaListeners), s.httpListener, s.flightListener, s.postgresListener) {
		if l.socket == nil {
			continue
		}
		if risk := l.risk(l.socket.Addr().(*net.TCPAddr).IP, s.config.Security); risk != "" {
			s.config.Logger.Warn(risk, "address", l.Addr)
		}
	}
}

func (s *Server) openGuard(ctx context.Context) (err error) {
	c := s.config.Security
	guard := auth.Config{Catalog: s.catalog, Enabled: c.Auth, SuperUsers: c.superUsers(), Logger: s.config.Logger}
	if c.Tokens.JWKS != "" {
		if guard.Tokens, err = token.Open(ctx, c.Tokens); err != nil {
			return fmt.Errorf("--jwks: %w", err)
		}
	}
	if c.AuditLog != "" {
		file, err := os.OpenFile(c.AuditLog, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return fmt.Errorf("--audit-log: %w", err)
		}
		s.closeOnStop(file)
		guard.Audit = slog.New(slog.NewJSONHandler(file, nil))
	}
	if s.guard, err = auth.Open(ctx, guard); err != nil {
		return err
	}
	s.callOnStop(s.guard.Close)
	if c.AdminPasswordFile != "" {
		if err := s.ensureAdmin(ctx, c.AdminPasswordFile); err != nil {
			return fmt.Errorf("--admin-password-file: %w", err)
		}
	}
	rules, err := s.guard.Rules(ctx, acl.Filter{})
	if err == nil && c.Auth && len(rules) == 0 && guard.SuperUsers == nil {
		return ErrNobodyAllowed
	}
	return err
}

// ensureAdmin leaves an existing administrator's password as it is.
func (s *Server) ensureAdmin(ctx context.Context, passwordFile string) error {
	users, err := s.guard.Users(ctx)
	if err != nil || slices.ContainsFunc(users, func(u auth.User) bool { return u.Name == AdminName }) {
		return err
	}
	password, err := os.ReadFile(passwordFile)
	if err != nil {
		return fmt.Errorf("cannot read that file: %w", errors.Unwrap(err)) // the path may be the password, by mistake
	}
	credentials, err := auth.FromPassword(strings.TrimRight(string(password), "\r\n"))
	if err != nil {
		return err
	}
	return s.guard.ChangeUser(ctx, auth.Identity{Principal: acl.User(AdminName)}, AdminName, credentials)
}

func (s *Server) openCerts(context.Context) error {
	c := s.config.Security
	if c.TLS.Cert == "" {
		return nil
	}
	naming, err := certs.ParseNaming(c.Principal, c.PrincipalRules)
	if err != nil {
		return fmt.Errorf("--tls-principal-rules: %w", err)
	}
	if s.certs, err = certs.Open(certs.Config{Files: c.TLS, Naming: naming, Guard: s.guard, Logger: s.config.Logger}); err != nil {
		return fmt.Errorf("set up TLS: %w", err)
	}
	s.callOnStop(s.certs.Close)
	return nil
}
