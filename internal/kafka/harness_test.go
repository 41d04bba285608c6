package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/quota"
	"github.com/penstock-io/penstock/internal/txn"
)

// broker is a server on loopback, over a real log.
type broker struct {
	Addr   string
	Env    *logtest.Env
	server *Server
	t      testing.TB
}

func startBroker(t testing.TB, options ...func(*log.Config)) *broker {
	t.Helper()
	return startGuarded(t, auth.Config{}, func(*Config) {}, options...)
}

func startGuarded(t testing.TB, security auth.Config, adjust func(*Config), options ...func(*log.Config)) *broker {
	t.Helper()
	env := logtest.New(t, options...)
	listener := check.Must(net.Listen("tcp", "127.0.0.1:0"))
	self := cluster.Broker{ID: 1, Endpoint: cluster.Endpoint{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}}
	members := cluster.Alone(env.Files.ClusterID(), self)
	logger := slog.New(slog.NewTextHandler(bugWatch{t}, nil))
	groups := group.Open(group.Config{Catalog: env.Catalog, Topics: env.Topics, Router: members, Logger: logger})
	transactions := txn.Open(txn.Config{Catalog: env.Catalog, Topics: env.Topics, Log: env.Log, Groups: groups, Logger: logger, Leads: members.Leads, Interval: 20 * time.Millisecond})
	t.Cleanup(transactions.Close)
	security.Catalog, security.Logger = env.Catalog, logger
	guard := check.Must(auth.Open(t.Context(), security))
	t.Cleanup(guard.Close)
	config := Config{
		Cluster: members, Topics: env.Topics, Log: env.Log, Ingest: &ingest.Ingest{Log: env.Log, Files: env.Files},
		Groups: groups, Transactions: transactions, Store: env.Store, AutoCreateTopics: true, Logger: logger,
		Quotas: check.Must(quota.Open(t.Context(), env.Catalog)), Guard: guard,
	}
	adjust(&config)
	server := New(config)
	server.Serve("", listener)
	t.Cleanup(func() {
		groups.Close()
		server.Shutdown(context.WithoutCancel(t.Context()))
	})
	return &broker{Addr: listener.Addr().String(), Env: env, server: server, t: t}
}

// bugWatch passes on the broker's log, and fails the test on a panic that the broker survived.
type bugWatch struct{ t testing.TB }

func (w bugWatch) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(" panic=")) {
		w.t.Fail()
	}
	return w.t.Output().Write(line)
}

func (b *broker) client(options ...kgo.Opt) *kgo.Client {
	c := check.Must(kgo.NewClient(append(options, kgo.SeedBrokers(b.Addr))...))
	b.t.Cleanup(c.Close)
	return c
}

// rawConn sends requests exactly as they are given. It panics on failure, so that subtests can share one.
type rawConn struct {
	net.Conn
	sent, received int32
}

func (b *broker) dial() *rawConn {
	socket := check.Must(net.Dial("tcp", b.Addr))
	b.t.Cleanup(func() { socket.Close() })
	check.OK(b.t, socket.SetDeadline(time.Now().Add(2*time.Minute)))
	return &rawConn{Conn: socket}
}

func (c *rawConn) send(req kmsg.Request) {
	c.sent++
	check.Must(c.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, req, c.sent)))
}

// receive reads the next reply, which must be to a request like req.
func receive[R kmsg.Response](c *rawConn, req kmsg.Request) R {
	var size [4]byte
	check.Must(io.ReadFull(c, size[:]))
	r := kbin.Reader{Src: make([]byte, binary.BigEndian.Uint32(size[:]))}
	check.Must(io.ReadFull(c, r.Src))
	id := r.Int32()
	if id <= c.received || id > c.sent {
		panic("a reply is out of order")
	}
	c.received = id
	resp := req.ResponseKind()
	if resp.IsFlexible() && req.Key() != int16(kmsg.ApiVersions) {
		kmsg.SkipTags(&r)
	}
	return check.Must(resp, resp.ReadFrom(r.Src)).(R)
}

func call[R kmsg.Response](c *rawConn, req kmsg.Request) R {
	c.send(req)
	return receive[R](c, req)
}

// closedByBroker reports whether the next thing to arrive is the connection's end.
func (c *rawConn) closedByBroker() bool {
	n, err := c.Read(make([]byte, 1))
	return n == 0 && err == io.EOF //nolint:errorlint // Read returns it bare
}
