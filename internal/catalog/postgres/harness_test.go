package postgres

import (
	"bytes"
	"context"
	"log/slog"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
)

func open(t testing.TB, url string) *Catalog {
	t.Helper()
	c, _ := openLogged(t, url)
	return c
}

func openLogged(t testing.TB, url string) (*Catalog, *logged) {
	t.Helper()
	log := &logged{}
	c, err := Open(t.Context(), url, Options{Logger: slog.New(slog.NewTextHandler(log, nil))})
	check.OK(t, err)
	t.Cleanup(func() { check.OK(t, c.Close()) })
	return c, log
}

// logged is a catalog's log.
type logged struct {
	mu   sync.Mutex
	text []byte
}

func (l *logged) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, line...)
	return len(line), nil
}

func (l *logged) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.text, []byte(text))
}

func tryPut(ctx context.Context, c *Catalog, key, value string) (catalog.Version, error) {
	var b catalog.Batch
	b.Put(key, []byte(value))
	return c.Commit(ctx, &b)
}

func put(t testing.TB, c *Catalog, key, value string) catalog.Version {
	t.Helper()
	version, err := tryPut(t.Context(), c, key, value)
	check.OK(t, err)
	return version
}

// putEventually is put after a fault, when a commit may yet meet a dead connection.
func putEventually(t testing.TB, c *Catalog, key, value string) (version catalog.Version) {
	t.Helper()
	check.Eventually(t, "a commit succeeds", func() bool {
		var err error
		if version, err = tryPut(t.Context(), c, key, value); err != nil {
			check.Is(t, err, catalog.ErrUnavailable)
		}
		return err == nil
	})
	return version
}

func valueOf(t testing.TB, r catalog.Reader, key string) string {
	t.Helper()
	e, err := catalog.GetOne(t.Context(), r, key)
	check.OK(t, err)
	return string(e.Value)
}

// awaitNotice announces until a notice gets through.
func awaitNotice(t testing.TB, from, to *Catalog) {
	t.Helper()
	var heard atomic.Bool
	defer to.Listen(func([]byte) { heard.Store(true) })()
	check.Eventually(t, "a notice arrives", func() bool {
		from.Announce([]byte("hello"))
		return heard.Load()
	})
}

// relay stands between a broker and a server. Once a connection has used up an
// allowance it stalls without closing, as if the broker had frozen.
type relay struct {
	addr               string
	toServer, toBroker atomic.Int64 // the bytes that may still pass
}

func newRelay(t testing.TB, server string) *relay {
	listener := check.Must(net.Listen("tcp", "127.0.0.1:0"))
	r := &relay{addr: listener.Addr().String()}
	r.toServer.Store(math.MaxInt64)
	r.toBroker.Store(math.MaxInt64)
	var wg sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		wg.Wait()
	})
	wg.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				near.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { near.Close(); far.Close() })
			wg.Go(func() { forward(far, near, &r.toServer) })
			wg.Go(func() { forward(near, far, &r.toBroker) })
		}
	})
	return r
}

func forward(to, from net.Conn, allowance *atomic.Int64) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if allowance.Add(-int64(n)) < 0 {
			return
		}
		if err == nil {
			_, err = to.Write(buf[:n])
		}
		if err != nil {
			to.Close()
			return
		}
	}
}
