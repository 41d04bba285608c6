package server

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"syscall"

	"github.com/penstock-io/penstock/internal/cluster"
)

var listenerName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// Listener is a Kafka port for the clients of one network.
type Listener struct {
	Name      string // the same on every broker; empty for the one that --kafka gives
	Addr      string
	Advertise string // HOST:PORT for its clients; Addr when empty
}

// ParseListener reads NAME://ADDR, with an optional ?advertise=HOST:PORT.
func ParseListener(text string) (Listener, error) {
	u, err := url.Parse(text)
	if err != nil || !listenerName.MatchString(u.Scheme) || u.Port() == "" || u.Path != "" {
		return Listener{}, errors.New("expected NAME://ADDR, as in external://0.0.0.0:9093?advertise=kafka.example.com:9093")
	}
	l := Listener{Name: u.Scheme, Addr: u.Host}
	options, err := url.ParseQuery(u.RawQuery)
	for key := range options {
		if key != "advertise" {
			return l, fmt.Errorf("a listener has no option %q", key)
		}
		l.Advertise = options.Get(key)
	}
	return l, err
}

// openListener is a Listener that has its port.
type openListener struct {
	Listener
	socket net.Listener
}

func (l Listener) open() (openListener, error) {
	flag := "listener"
	if l.Name == "" {
		flag = "kafka"
	}
	socket, err := listen(flag, l.Addr)
	return openListener{l, socket}, err
}

// listen opens the address that a flag gives.
func listen(flag, addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use; stop what listens there, or choose another address with --%s", addr, flag)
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
