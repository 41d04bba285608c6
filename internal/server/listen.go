package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/cluster"
)

var listenerName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

var errInUse = errors.New("already in use")

// Listener is a port for the clients of one network.
type Listener struct {
	Name      string // the same on every broker; empty for those that --kafka and --http give
	Addr      string
	Advertise string // HOST:PORT for its clients; Addr when empty

	TLS        *bool            // nil to serve it if the broker has a certificate
	ClientCert certs.ClientCert // the broker's choice when empty
}

// ParseListener reads NAME://ADDR, with options such as ?advertise=HOST:PORT&tls=off.
func ParseListener(text string) (Listener, error) {
	u, err := url.Parse(text)
	if err != nil || !listenerName.MatchString(u.Scheme) || u.Port() == "" || u.Path != "" {
		return Listener{}, errors.New("expected NAME://ADDR, as in external://0.0.0.0:9093?advertise=kafka.example.com:9093")
	}
	l := Listener{Name: u.Scheme, Addr: u.Host}
	return l, l.setOptions(u.RawQuery)
}

func (l *Listener) setOptions(query string) error {
	options, err := url.ParseQuery(query)
	for key := range options {
		switch value := options.Get(key); key {
		case "advertise":
			l.Advertise = value
		case "tls":
			if l.TLS = new(value == "on"); value != "on" && value != "off" {
				return fmt.Errorf("a listener's tls is on or off, not %q", value)
			}
		case "client-cert":
			if l.ClientCert = certs.ClientCert(value); !slices.Contains([]certs.ClientCert{certs.Required, certs.Optional, certs.None}, l.ClientCert) {
				return fmt.Errorf("a listener's client-cert is required, optional or none, not %q", value)
			}
		default:
			return fmt.Errorf("a listener has no option %q", key)
		}
	}
	return err
}

// settle reads the options that follow the address, and fills in those that are left to the broker.
func (l *Listener) settle(c Security) error {
	addr, query, _ := strings.Cut(l.Addr, "?")
	l.Addr = addr
	if err := l.setOptions(query); err != nil {
		return err
	}
	l.TLS = cmp.Or(l.TLS, new(c.TLS.Cert != ""))
	canAsk := *l.TLS && c.TLS.ClientCA != ""
	if canAsk {
		l.ClientCert = cmp.Or(l.ClientCert, c.ClientCert)
	}
	l.ClientCert = cmp.Or(l.ClientCert, certs.None)
	switch {
	case *l.TLS && c.TLS.Cert == "":
		return errors.New("tls=on needs --tls-cert and --tls-key")
	case l.ClientCert != certs.None && !canAsk:
		return errors.New("client-cert needs TLS and --tls-client-ca")
	}
	return nil
}

// isOpenToAll reports whether other machines could use a listener at an address without logging in.
func (l Listener) isOpenToAll(at net.IP, c Security) bool {
	return !at.IsLoopback() && !c.Auth && l.ClientCert != certs.Required
}

// risk returns what an operator should be warned of, if anything.
func (l Listener) risk(at net.IP, c Security) string {
	switch {
	case l.isOpenToAll(at, c):
		return "anyone who can reach this address may read and delete everything"
	case !at.IsLoopback() && !*l.TLS:
		return "this address has no TLS, so passwords, tokens and messages cross the network in the clear"
	}
	return ""
}

// openListener is a Listener that has its port, and no option unset.
type openListener struct {
	Listener
	socket net.Listener
}

// resolve settles the listener that a flag gives, and returns its address if it is safe to listen there.
func (l *Listener) resolve(flag string, c Security) (*net.TCPAddr, error) {
	if err := l.settle(c); err != nil {
		return nil, fmt.Errorf("--%s %s: %w", flag, l.Addr, err)
	}
	at, err := net.ResolveTCPAddr("tcp", l.Addr)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on --%s %s: %w", flag, l.Addr, err)
	}
	if l.isOpenToAll(at.IP, c) && !c.AllowAnonymous {
		return nil, fmt.Errorf("--%s %s would let anyone who can reach it read and delete everything; "+
			"add --auth, or --allow-anonymous if you trust the network", flag, l.Addr)
	}
	return at, nil
}

// open takes the port that a flag gives.
func (l Listener) open(flag string, c Security, among *crowd) (openListener, error) {
	at, err := l.resolve(flag, c)
	if err != nil {
		return openListener{}, err
	}
	socket, err := listen(flag, at)
	return openListener{l, countedListener{socket, among}}, err
}

// listen opens the address that a flag gives.
func listen(flag string, addr *net.TCPAddr) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is %w; stop what listens there, or choose another address with --%s", addr, errInUse, flag)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on --%s %s: %w", flag, addr, failure.Err)
	}
	return listener, err
}

// advertised returns the address for a listener's clients. For one that listens
// everywhere that is the machine's name in a cluster, and otherwise has no
// host: each client is told the one that it used.
func advertised(advertise string, listening net.Addr, shared bool) (e cluster.Endpoint, err error) {
	if advertise == "" {
		addr := listening.(*net.TCPAddr)
		if e.Port = int32(addr.Port); !addr.IP.IsUnspecified() {
			e.Host = addr.IP.String()
		} else if shared {
			e.Host, err = os.Hostname()
		}
		return e, err
	}
	host, portText, err := net.SplitHostPort(advertise)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || host == "" || port == 0 {
		return e, fmt.Errorf("--advertise must be HOST:PORT, not %q", advertise)
	}
	return cluster.Endpoint{Host: host, Port: int32(port)}, nil
}
