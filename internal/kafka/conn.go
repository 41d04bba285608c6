package kafka

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/quota"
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
	socket net.Conn
	reader *bufio.Reader
	client client
	stream *ingest.Stream

	producing  chan *production
	unanswered sync.WaitGroup // the productions
	out        []byte         // for whichever goroutine's turn it is to write

	// used is closed once a request other than ApiVersions has been taken.
	used     chan struct{}
	markUsed func()

	ending context.Context // its cause says why no more requests are read
	end    context.CancelCauseFunc
}

func newConn(s *Server, listener string, socket net.Conn) *conn {
	c := &conn{server: s, socket: socket, reader: bufio.NewReaderSize(socket, readBufferBytes), stream: s.Ingest.NewStream()}
	c.client.Listener, c.client.User = listener, quota.Anonymous
	c.client.Host, _, _ = net.SplitHostPort(socket.RemoteAddr().String())
	c.client.localHost, _, _ = net.SplitHostPort(socket.LocalAddr().String())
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
	c.server.Traffic.Connections.Add(1)
	defer c.server.Traffic.Connections.Add(-1)
	defer context.AfterFunc(c.server.draining, c.drain)()
	defer context.AfterFunc(c.ending, func() { _ = c.socket.SetReadDeadline(time.Now()) })()
	defer context.AfterFunc(c.server.stopped, func() { _ = c.socket.Close() })()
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

// close lets the client read its last replies. Closing with its requests unread would reset the connection.
func (c *conn) close() {
	if half, ok := c.socket.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(farewellTimeout))
		_, _ = io.Copy(io.Discard, c.reader)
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
	served, known := c.server.apis[h.key]
	switch {
	case h.key == int16(kmsg.ApiVersions) && !served.serves(h.version):
		return c.refuseVersion(h)
	case !known || !served.serves(h.version):
		return fmt.Errorf("%w: version %d of request %d (%s) is not served", errMalformed, h.version, h.key, kmsg.NameForKey(h.key))
	case h.key == int16(kmsg.Produce):
		return c.produce(h)
	}
	req, err := c.readRequest(h)
	if err != nil {
		return err
	}
	c.unanswered.Wait()
	return c.reply(h, served.handle(c.server, ctx, req))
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
