package kafka

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/ingest"
)

const (
	readBufferBytes = 8 << 10
	// maxProducing is how many Produce requests of one connection may await their replies.
	maxProducing = 256
	// farewellTimeout is how long a client has to close its side after its last reply.
	farewellTimeout = time.Second
	// firstRequestTimeout is how long a stopping broker waits for a new connection to ask something.
	firstRequestTimeout = time.Second
)

// conn is one client's connection. One goroutine reads it and serves all but
// Produce, whose replies a second one writes.
type conn struct {
	server *Server
	raw    net.Conn
	socket net.Conn  // raw, or TLS on it
	bulk   *bulkConn // between those two; nil without TLS
	reader *bufio.Reader
	client client
	stream *ingest.Stream

	producing  chan *production
	unanswered sync.WaitGroup // the productions
	out        []byte         // for whichever goroutine's turn it is to write

	loginTimer *time.Timer

	// used is closed once a request other than ApiVersions has been taken.
	used     chan struct{}
	markUsed func()

	ending context.Context // its cause says why no more requests are read
	end    context.CancelCauseFunc
}

func newConn(s *Server, listener string, socket net.Conn) *conn {
	c := &conn{server: s, raw: socket, socket: socket, stream: s.Ingest.NewStream()}
	if ask, secured := s.TLS[listener]; secured {
		c.bulk = &bulkConn{Conn: socket}
		c.socket = s.Certs.Secure(c.bulk, ask)
	}
	c.reader = bufio.NewReaderSize(c.socket, readBufferBytes)
	c.client.Listener = listener
	c.client.Host, _, _ = net.SplitHostPort(socket.RemoteAddr().String())
	c.client.localHost, _, _ = net.SplitHostPort(socket.LocalAddr().String())
	c.client.access = access{guard: s.Guard, who: auth.Anonymous(c.client.Host)}
	c.used = make(chan struct{})
	c.markUsed = sync.OnceFunc(func() { close(c.used) })
	c.ending, c.end = context.WithCancelCause(s.stopped)
	return c
}

// drain ends the connection, but lets a new one ask something first. If it is closed
// sooner, franz-go concludes that it lacks TLS or SASL, and fails the records that wait.
func (c *conn) drain() {
	select {
	case <-c.used:
	case <-c.ending.Done():
	case <-time.After(firstRequestTimeout):
	}
	c.end(context.Canceled)
}

func (c *conn) run() {
	c.server.Connections.Add(1)
	defer c.server.Connections.Add(-1)
	defer context.AfterFunc(c.server.draining, c.drain)()
	defer context.AfterFunc(c.ending, func() { _ = c.socket.SetReadDeadline(time.Now()) })()
	defer context.AfterFunc(c.server.stopped, func() { _ = c.raw.Close() })()
	defer c.server.logins.remove(c)
	c.loginTimer = time.AfterFunc(c.server.LoginTimeout, func() { c.cutOff(errNoLogin) })
	defer c.loginTimer.Stop()
	if err := c.shakeHands(); err != nil {
		c.end(err)
	}
	ctx := context.WithValue(c.server.stopped, clientKey{}, &c.client)
	for c.ending.Err() == nil {
		if err := c.serveNext(ctx); err != nil {
			c.end(err)
		}
		c.client.sitOutThrottle(c.ending)
	}
	if c.unanswered.Wait(); c.producing != nil {
		close(c.producing)
	}
	if cause := context.Cause(c.ending); errors.Is(cause, errMalformed) {
		c.server.Logger.Warn("closing a Kafka connection", "client", c.socket.RemoteAddr().String(), "error", cause)
	}
	c.close()
}

// cutOff ends the connection without its last replies. Any goroutine may call it.
func (c *conn) cutOff(why error) {
	c.end(why)
	_ = c.raw.Close()
}

// close lets the client read its last replies. Closing with its requests unread would reset the connection.
func (c *conn) close() {
	if secured, ok := c.socket.(*tls.Conn); ok {
		_ = secured.CloseWrite() // a courtesy
	}
	if half, ok := c.raw.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = c.raw.SetReadDeadline(time.Now().Add(farewellTimeout))
		_, _ = io.Copy(io.Discard, c.raw)
	}
	_ = c.socket.Close()
}

func (c *conn) serveNext(ctx context.Context) (err error) {
	defer func() {
		if bug := recover(); bug != nil {
			c.server.Logger.Error("a Kafka request met a bug", "panic", bug, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", bug)
		}
	}()
	h, err := c.readHeader()
	if err != nil {
		return err
	}
	if h.key != int16(kmsg.ApiVersions) {
		defer c.markUsed()
	}
	if err := c.admit(h); err != nil {
		return err
	}
	served, known := c.server.apis[h.key]
	c.client.needs = served.needs
	switch {
	case h.key == int16(kmsg.ApiVersions) && !served.serves(h.version):
		return c.refuseVersion(h)
	case !known || !served.serves(h.version):
		return fmt.Errorf("%w: version %d of request %d (%s) is not served", errMalformed, h.version, h.key, kmsg.NameForKey(h.key))
	case h.key == int16(kmsg.Produce):
		return c.produce(ctx, h)
	}
	req, err := c.readRequest(h)
	if err != nil {
		return err
	}
	c.unanswered.Wait()
	if err := c.reply(h, served.handle(c.server, ctx, req)); err != nil || !precedesLogin(h.key) {
		return err
	}
	return c.followLogin(ctx)
}

// refuseVersion tells a client that is newer than this broker what it can use (KIP-511).
func (c *conn) refuseVersion(h header) error {
	if _, err := c.readBody(h); err != nil {
		return err
	}
	c.unanswered.Wait()
	return c.reply(h, c.server.unsupportedAPIVersions())
}

// stalled reports whether an error is a deadline that passed with no progress.
func stalled(err error, progress int64) bool {
	return err != nil && (progress == 0 || !errors.Is(err, os.ErrDeadlineExceeded))
}
