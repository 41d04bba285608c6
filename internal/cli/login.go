package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
)

// loginFlags say how to reach one cluster. Secrets have no flag, since other users can list a process's arguments.
type loginFlags struct {
	prefix                        string // of the flags' names
	user, passwordFile, tokenFile string
	mechanism                     login.Mechanism
	tls                           bool
	caCert, clientCert, clientKey string
}

// add adds the flags. whose begins each one's description.
func (f *loginFlags) add(flags *pflag.FlagSet, prefix, whose string) {
	f.prefix = prefix
	text := func(value *string, name, usage string) { flags.StringVar(value, prefix+name, "", whose+usage) }
	text(&f.user, "user", "log in with this `NAME` and a password")
	text(&f.passwordFile, "password-file", "the `FILE` with that password (default: $"+variableOf(prefix+"password")+", or else ask)")
	flags.Var(&choice[login.Mechanism]{&f.mechanism, []string{string(login.SHA256), string(login.SHA512), string(login.Plain)}},
		prefix+"sasl", whose+"how Kafka's protocol proves the password (default: SCRAM)")
	text(&f.tokenFile, "token-file", "log in with the token in this `FILE` (default: $"+variableOf(prefix+"token")+")")
	flags.BoolVar(&f.tls, prefix+"tls", false, whose+"use TLS, which any of the flags for certificates implies")
	text(&f.caCert, "ca-cert", "trust the authorities in this PEM `FILE`, instead of the system's")
	text(&f.clientCert, "client-cert", "show the certificate in this PEM `FILE`")
	text(&f.clientKey, "client-key", "the PEM `FILE` with that certificate's key")
}

// clientFlags adds those that every client of a Penstock server has.
func (a *app) clientFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.server, "server", defaultServer, "the server's HTTP `URL`")
	flags.BoolVar(&a.plainHTTP, "plain-http", false, "use TLS on Kafka's port only, and send --server everything unencrypted, passwords too")
	a.loginFlags.add(flags, "", "")
}

// api returns the client of --server, and sets a.login.
func (a *app) api() (_ *client.Client, err error) {
	if a.client != nil {
		return a.client, nil
	}
	a.loginFlags.tls = a.loginFlags.tls || strings.HasPrefix(a.server, "https://")
	if a.login, err = a.readLogin(a.loginFlags); err != nil {
		return nil, err
	}
	address := a.server
	if address == defaultServer {
		address = strings.TrimPrefix(address, "http://") // the login chooses the scheme
	}
	overHTTP := a.login
	if a.plainHTTP && strings.HasPrefix(address, "https://") {
		return nil, errors.New("--plain-http cannot go with an https server")
	} else if a.plainHTTP {
		overHTTP.TLS = nil
	}
	a.client, err = client.New(address, overHTTP)
	return a.client, err
}

func (a *app) readLogin(f loginFlags) (l login.Login, err error) {
	if l.TLS, err = f.tlsConfig(); err != nil {
		return l, err
	}
	l.User, l.Mechanism = f.user, f.mechanism
	switch token := os.Getenv(variableOf(f.prefix + "token")); {
	case f.user != "" && f.tokenFile != "":
		err = fmt.Errorf("--%[1]suser and --%[1]stoken-file are two ways to log in; give one", f.prefix)
	case f.user != "":
		l.Password, err = a.readPassword(f.prefix+"password", f.passwordFile, "Password for "+f.user)
	case f.passwordFile != "":
		err = fmt.Errorf("--%[1]spassword-file needs --%[1]suser", f.prefix)
	case f.tokenFile != "":
		l.Token = func() (string, error) { return readSecret(f.prefix+"token", f.tokenFile) }
		_, err = l.Token()
	case token != "":
		l.Token = func() (string, error) { return token, nil }
	}
	return l, err
}

func (f loginFlags) tlsConfig() (*tls.Config, error) {
	if !f.tls && f.caCert+f.clientCert+f.clientKey == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.caCert != "" {
		authorities, err := os.ReadFile(f.caCert)
		if err != nil {
			return nil, fmt.Errorf("--%sca-cert: %w", f.prefix, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--%sca-cert: %s has no certificate in PEM", f.prefix, f.caCert)
		}
	}
	if (f.clientCert == "") != (f.clientKey == "") {
		return nil, fmt.Errorf("--%[1]sclient-cert and --%[1]sclient-key need each other", f.prefix)
	} else if f.clientCert != "" {
		shown, err := tls.LoadX509KeyPair(f.clientCert, f.clientKey)
		if err != nil {
			return nil, fmt.Errorf("--%sclient-cert: %w", f.prefix, err)
		}
		config.Certificates = []tls.Certificate{shown}
	}
	return config, nil
}

// readPassword takes a password from the file of the flag --NAME-file, else from
// NAME's variable, else from the terminal, where it must be typed once for each prompt.
func (a *app) readPassword(name, file string, prompts ...string) (string, error) {
	if file != "" {
		return readSecret(name, file)
	}
	password := os.Getenv(variableOf(name))
	if password != "" {
		return password, nil
	}
	// Standard input may be carrying messages or SQL.
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err == nil {
		defer terminal.Close()
	} else if isTerminal(a.stdin) {
		terminal = a.stdin.(*os.File)
	}
	if terminal == nil || !isTerminal(a.stderr) {
		return "", fmt.Errorf("there is no terminal to ask for a password on: add --%s-file, or set %s", name, variableOf(name))
	}
	for i, prompt := range prompts {
		typed, err := askSecret(terminal, prompt)
		if err != nil {
			return "", err
		} else if i > 0 && typed != password {
			return "", errors.New("the passwords differ")
		}
		password = typed
	}
	return password, nil
}

// askSecret reads a line without showing it. Ctrl-C arrives as a key, so the terminal is always put back.
func askSecret(terminal *os.File, prompt string) (string, error) {
	before, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	typed, err := term.NewTerminal(terminal, "").ReadPassword(prompt + ": ")
	if err != nil {
		err = errInterrupted
	} else if typed == "" {
		err = errors.New("the password is empty")
	}
	return typed, errors.Join(err, term.Restore(int(terminal.Fd()), before))
}

// readSecret reads the file of the flag --NAME-file. Its errors leave out the path, which may be the secret by mistake.
func readSecret(name, file string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("cannot read the file that --%s-file names: %w", name, errors.Unwrap(err))
	}
	secret := strings.TrimRight(string(text), "\r\n")
	if secret == "" {
		return "", fmt.Errorf("--%s-file: %s is empty", name, file)
	}
	return secret, nil
}

// withAPI makes a command's RunE of a function that needs only HTTP.
func (a *app) withAPI(run func(ctx context.Context, api *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		api, err := a.api()
		if err != nil {
			return err
		}
		return run(cmd.Context(), api, args)
	}
}
