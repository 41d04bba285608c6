package server

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/penstock-io/penstock/internal/cluster"
)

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

// advertised returns the address for Kafka clients. It has no host for a
// broker that listens everywhere: each client is told the one that it used.
func advertised(advertise string, listening net.Addr) (cluster.Broker, error) {
	if advertise == "" {
		addr := listening.(*net.TCPAddr)
		if addr.IP.IsUnspecified() {
			return cluster.Broker{Port: int32(addr.Port)}, nil
		}
		return cluster.Broker{Host: addr.IP.String(), Port: int32(addr.Port)}, nil
	}
	host, portText, err := net.SplitHostPort(advertise)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || host == "" || port == 0 {
		return cluster.Broker{}, fmt.Errorf("--advertise must be HOST:PORT, not %q", advertise)
	}
	return cluster.Broker{Host: host, Port: int32(port)}, nil
}
