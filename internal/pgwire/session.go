package pgwire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/lex"
)

const (
	// maxMessageBytes bounds a statement with its arguments.
	maxMessageBytes = 16 << 20
	// sendBytes is how much is gathered before it is sent.
	sendBytes = 64 << 10
	// stallTimeout is how long a client may take to accept that.
	stallTimeout = 30 * time.Second
)

var errCancelled = errors.New("the client cancelled it")

// session is one connection.
type session struct {
	server *Server
	socket net.Conn
	wire   *pgproto3.Backend
	ahead  io.Closer // nil before the login
	out    []byte
	secret [4]byte

	ctx   context.Context // has the identity
	types *pgtype.Map

	settings, firstSettings map[string]string

	transaction
	statements map[string]*prepared
	portals    map[string]*portal
	skipping   bool // an extended query has failed, and all up to the next Sync is ignored

	mu     sync.Mutex
	cancel context.CancelCauseFunc // of the latest work
}

func newSession(s *Server, socket net.Conn) *session {
	c := &session{server: s, types: pgtype.NewMap(), statements: map[string]*prepared{}, portals: map[string]*portal{}}
	rand.Read(c.secret[:])
	c.attach(socket)
	return c
}

// attach drops whatever was read ahead, so that nothing sent in the clear passes for having come by TLS.
func (c *session) attach(socket net.Conn) {
	c.socket, c.wire = socket, pgproto3.NewBackend(socket, socket)
	c.wire.SetMaxBodyLen(maxLoginBytes)
}

func (c *session) serve() {
	defer func() {
		if fault := recover(); fault != nil {
			c.server.config.Logger.Error("a PostgreSQL connection panicked", "panic", fault, "stack", string(debug.Stack()))
		}
		c.closePortals()
		if _ = c.socket.Close(); c.ahead != nil {
			_ = c.ahead.Close()
		}
	}()
	id, leave := c.server.enter(c)
	defer leave()
	err := c.start(id)
	for err == nil {
		err = c.serveMessage()
	}
	if told := describeError(err); told.Code != codeInternal {
		told.Severity, told.SeverityUnlocalized = "FATAL", "FATAL"
		c.send(told)
		_ = c.flush()
	}
}

func (c *session) start(id uint32) error {
	_ = c.socket.SetDeadline(time.Now().Add(loginTimeout)) // it fails only on a closed socket
	startup, err := c.open()
	if err != nil {
		return err
	}
	var unknown []string
	for name := range startup.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			unknown = append(unknown, name)
		}
	}
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 || unknown != nil {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: unknown})
	}
	who, err := c.logIn(startup.Parameters["user"])
	if err != nil {
		return err
	}
	_ = c.socket.SetDeadline(time.Time{})
	c.readAhead(auth.WithIdentity(c.server.ctx, who))
	c.send(&pgproto3.AuthenticationOk{})
	c.startSettings(startup.Parameters)
	c.send(&pgproto3.BackendKeyData{ProcessID: id, SecretKey: c.secret[:]})
	return c.ready()
}

// readAhead has the socket read by a goroutine of its own from now on, so that a client's going ends its query.
func (c *session) readAhead(ctx context.Context) {
	var gone context.CancelFunc
	c.ctx, gone = context.WithCancel(ctx)
	ahead, arriving := io.Pipe()
	c.wire, c.ahead = pgproto3.NewBackend(ahead, c.socket), ahead
	c.wire.SetMaxBodyLen(maxMessageBytes)
	c.server.running.Go(func() {
		defer gone()
		_, err := io.Copy(arriving, c.socket)
		arriving.CloseWithError(err)
	})
}

// serveMessage returns only the errors that end the connection.
func (c *session) serveMessage() error {
	message, err := c.wire.Receive()
	if _, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLong {
		return refuse(codeLimit, "a message may have %d MiB", maxMessageBytes>>20)
	} else if err != nil {
		return err
	}
	if !c.server.config.Guard.Current(auth.IdentityOf(c.ctx), time.Now()) {
		return refuse(codeBadLogin, "the login has expired, or its password has changed")
	}
	switch m := message.(type) {
	case *pgproto3.Terminate:
		return net.ErrClosed
	case *pgproto3.Flush:
		return c.flush()
	case *pgproto3.Sync:
		c.skipping = false
		c.report(c.finishImplicit())
		return c.ready()
	case *pgproto3.Query:
		if c.skipping {
			return nil
		}
		c.report(c.simple(m.String))
		return c.ready()
	}
	if !c.skipping {
		err = c.extended(message)
		c.skipping = err != nil
		c.report(err)
	}
	return c.flushIfFull()
}

// simple runs the statements of one Query message.
func (c *session) simple(script string) error {
	statements, last := lex.Split(script)
	if last != "" {
		statements = append(statements, last)
	}
	if len(statements) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
	}
	for _, sql := range statements {
		p := &portal{prepared: classify(sql), announces: true, alone: len(statements) == 1}
		err := c.execute(p, 0)
		if p.close(); err != nil {
			return err
		}
	}
	return c.finishImplicit()
}

// work returns the context of a statement, which a CancelRequest ends.
func (c *session) work() (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(c.ctx)
	c.watch(cancel)
	return ctx, cancel
}

func (c *session) watch(cancel context.CancelCauseFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel = cancel
}

func (c *session) interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancel != nil {
		c.cancel(errCancelled)
	}
}

// report tells the client of a statement's failure, which ends its transaction.
func (c *session) report(err error) {
	if err == nil {
		return
	}
	c.abort()
	told := describeError(err)
	if config := c.server.config; told.Code == codeInternal {
		config.Logger.Error("a PostgreSQL statement failed", "error", err)
		told.Message = config.Guard.Tell(auth.IdentityOf(c.ctx), err).Error()
	}
	c.send(told)
}

func (c *session) ready() error {
	c.send(&pgproto3.ReadyForQuery{TxStatus: c.status()})
	return c.flush()
}

func (c *session) send(message pgproto3.BackendMessage) {
	if longer, err := message.Encode(c.out); err == nil { // it fails only past a gigabyte
		c.out = longer
	}
}

func (c *session) flushIfFull() error {
	if len(c.out) < sendBytes {
		return nil
	}
	return c.flush()
}

// flush closes the socket if it fails, since the client has then had part of a message.
func (c *session) flush() (err error) {
	for piece := range slices.Chunk(c.out, 2*sendBytes) {
		_ = c.socket.SetWriteDeadline(time.Now().Add(stallTimeout))
		if _, err = c.socket.Write(piece); err != nil {
			_ = c.socket.Close()
			err = fmt.Errorf("%w: %w", query.ErrCanceled, err)
			break
		}
	}
	if c.out = c.out[:0]; cap(c.out) > 4*sendBytes {
		c.out = nil
	}
	return err
}
