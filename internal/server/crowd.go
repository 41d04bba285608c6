package server

import (
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"
)

// repeatCrowdedAfter is how often refused connections are reported.
const repeatCrowdedAfter = time.Minute

// crowd counts the connections of one door.
type crowd struct {
	max, maxPerHost int
	logger          *slog.Logger

	mu       sync.Mutex
	count    int
	byHost   map[netip.Addr]int
	reported time.Time
}

func (s *Server) newCrowd() *crowd {
	c := s.config.Security
	return &crowd{max: c.MaxConnections, maxPerHost: c.MaxConnectionsPerHost, logger: s.config.Logger, byHost: map[netip.Addr]int{}}
}

func (c *crowd) enter(host netip.Addr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.count < c.max && c.byHost[host] < c.maxPerHost {
		c.count++
		c.byHost[host]++
		return true
	}
	if time.Since(c.reported) > repeatCrowdedAfter {
		c.reported = time.Now()
		c.logger.Warn("refusing connections; see --max-connections and --max-connections-per-host", "open", c.count, "host", host, "from_host", c.byHost[host])
	}
	return false
}

func (c *crowd) leave(host netip.Addr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count--
	if c.byHost[host]--; c.byHost[host] == 0 {
		delete(c.byHost, host)
	}
}

// countedListener closes at once the connections that its crowd has no room for.
type countedListener struct {
	*net.TCPListener
	crowd *crowd
}

func (l countedListener) Accept() (net.Conn, error) {
	for {
		socket, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if host := socket.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(); l.crowd.enter(host) {
			return &countedConn{socket, sync.OnceFunc(func() { l.crowd.leave(host) })}, nil
		}
		_ = socket.Close()
	}
}

// countedConn embeds the concrete type to keep its vectored writes.
type countedConn struct {
	*net.TCPConn
	leave func()
}

func (c *countedConn) Close() error {
	c.leave()
	return c.TCPConn.Close()
}
