package source

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

const (
	maxConnections = 1024 // more wait to be accepted
	// lingerTime is how long a stop goes on reading what senders have already written.
	lingerTime  = 200 * time.Millisecond
	acceptPause = 100 * time.Millisecond
)

// TCP reads lines from whoever connects. A record's key is its sender's address.
type TCP struct {
	listener     *net.TCPListener
	maxLineBytes int
	notef        func(format string, args ...any)
}

// ListenTCP binds an address.
func ListenTCP(address string, maxLineBytes int, notef func(format string, args ...any)) (*TCP, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return &TCP{listener: listener.(*net.TCPListener), maxLineBytes: maxLineBytes, notef: notef}, nil
}

// Read implements engine.Source.
func (t *TCP) Read(ctx context.Context, q *engine.Queue) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	defer context.AfterFunc(ctx, func() { _ = t.listener.SetDeadline(time.Now().Add(lingerTime)) })()
	slots := make(chan struct{}, maxConnections)
	for failing := false; ; {
		slots <- struct{}{}
		conn, err := t.listener.Accept()
		if err == nil {
			failing = false
			connections.Go(func() {
				t.serve(ctx, conn, q)
				<-slots
			})
			continue
		}
		if <-slots; ctx.Err() != nil {
			return nil
		}
		if !failing { // running out of file descriptors, say, passes
			t.notef("Cannot accept connections for now: %v", err)
		}
		failing = true
		time.Sleep(acceptPause)
	}
}

func (t *TCP) serve(ctx context.Context, conn net.Conn, q *engine.Queue) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now().Add(lingerTime)) })()
	key := []byte(conn.RemoteAddr().String())
	err := readLines(conn, t.maxLineBytes, func(r *record.Record) bool {
		r.Key = key
		return q.Put(r)
	})
	if err == nil {
		return
	}
	if ctx.Err() == nil {
		t.notef("The connection from %s broke: %v", key, err)
		return
	}
	_ = conn.SetReadDeadline(time.Now().Add(time.Millisecond)) // if it fails, so does the read
	if n, _ := io.CopyN(io.Discard, conn, 1); n > 0 {
		t.notef("Closed the connection from %s with lines still unread.", key)
	}
}

// Close implements Source.
func (t *TCP) Close() error { return t.listener.Close() }

func (t *TCP) String() string { return fmt.Sprint("TCP ", t.listener.Addr()) }
