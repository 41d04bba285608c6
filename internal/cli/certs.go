package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/auth/certs"
)

const (
	day           = 24 * time.Hour
	authorityDays = 3650

	// These two name files in the folder, as each client's name does.
	authorityName = "ca"
	serverName    = "server"
)

var clientName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]*$`)

func (a *app) certsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "certs DIR",
		Short: "Make an authority and certificates for a trial",
		Long: `Make a certificate authority (ca.pem), a certificate for the broker (server.pem)
and one for each --client (NAME.pem), each with its .key, in a folder.

What the folder already has is kept, so run it again to add a client. Whoever has
ca.key can log in as any user: keep it off the broker.`,
		Example: `  penstock certs ./certs
  penstock certs ./certs --name broker.example.com --client billing`,
		Args: argCount(1, 1),
	}
	names := cmd.Flags().StringSlice("name", nil, "a `NAME` or address that clients reach the broker by, besides localhost and loopback; may be repeated")
	clients := cmd.Flags().StringSlice("client", nil, "make a certificate with the subject CN=`NAME`; may be repeated")
	days := cmd.Flags().Int("days", 365, "the `COUNT` of days that the broker's and the clients' certificates last")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *days < 1 || *days > authorityDays {
			return usageError(cmd, fmt.Errorf("--days must be from 1 to %d", authorityDays))
		}
		for _, name := range *clients {
			if !clientName.MatchString(name) || name == authorityName || name == serverName {
				return usageError(cmd, fmt.Errorf("%q cannot name a client's files", name))
			}
		}
		return a.makeCerts(args[0], *names, *clients, time.Duration(*days)*day)
	}
	return cmd
}

func (a *app) makeCerts(dir string, names, clients []string, life time.Duration) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := a.ensurePair(dir, authorityName, func() (certs.Pair, error) {
		made, err := certs.NewAuthority("Penstock trial authority", authorityDays*day)
		if err != nil {
			return certs.Pair{}, err
		}
		return made.Pair, nil
	})
	if err != nil {
		return err
	}
	authority, err := certs.LoadAuthority(root)
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, authorityName+".pem"), err)
	}
	broker, err := a.ensurePair(dir, serverName, func() (certs.Pair, error) {
		return authority.Server(life, append([]string{"localhost", "127.0.0.1", "::1"}, names...)...)
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		if parsed, err := broker.TLS(); err != nil || parsed.Leaf.VerifyHostname(name) != nil {
			return fmt.Errorf("the certificate in %s is not for %s: delete server.pem and server.key, and give every --name again", dir, name)
		}
	}
	for _, name := range clients {
		if _, err := a.ensurePair(dir, name, func() (certs.Pair, error) { return authority.Client(name, life) }); err != nil {
			return err
		}
	}
	a.sayf("\nServe with    --tls-cert %s --tls-key %s\nConnect with  --ca-cert %s",
		filepath.Join(dir, serverName+".pem"), filepath.Join(dir, serverName+".key"), filepath.Join(dir, authorityName+".pem"))
	return nil
}

// ensurePair returns the folder's certificate and key of some name, which it makes if both are missing.
func (a *app) ensurePair(dir, name string, issue func() (certs.Pair, error)) (p certs.Pair, _ error) {
	certPath, keyPath := filepath.Join(dir, name+".pem"), filepath.Join(dir, name+".key")
	var certErr, keyErr error
	p.Cert, certErr = os.ReadFile(certPath)
	p.Key, keyErr = os.ReadFile(keyPath)
	if !errors.Is(certErr, fs.ErrNotExist) || !errors.Is(keyErr, fs.ErrNotExist) {
		return p, cmp.Or(certErr, keyErr)
	}
	p, err := issue()
	if err == nil {
		err = os.WriteFile(keyPath, p.Key, 0o600)
	}
	if err == nil {
		err = os.WriteFile(certPath, p.Cert, 0o644)
	}
	if err == nil {
		a.sayf("Made %s and %s.", certPath, keyPath)
	}
	return p, err
}
