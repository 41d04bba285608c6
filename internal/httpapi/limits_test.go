package httpapi_test

import (
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/httpapi"
	"github.com/penstock-io/penstock/internal/log/logtest"
)

// pipes is a listener in memory, whose deadlines follow synctest's clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

func TestASilentClientIsDropped(t *testing.T) {
	const post = "POST /v1/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: "
	for name, tc := range map[string]struct {
		auth       bool
		sent, told string
		after      time.Duration
	}{
		"before a request":           {true, "", "", 10 * time.Second},
		"within the headers":         {true, post, "", 10 * time.Second},
		"between requests":           {true, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", "200 OK", 2 * time.Minute},
		"within a query":             {false, post + "99\r\n\r\nSELECT", "400 Bad Request", 30 * time.Second},
		"within an anonymous body":   {true, post + "99\r\n\r\nSELECT", "", 30 * time.Second},
		"before a huge body is read": {true, post + "1000000000\r\n\r\n", "401 Unauthorized", 0},
	} {
		t.Run(name, func(t *testing.T) {
			guard := check.Must(auth.Open(t.Context(), auth.Config{Catalog: logtest.New(t).Catalog, Enabled: tc.auth}))
			defer guard.Close()
			synctest.Test(t, func(t *testing.T) {
				server, listener := httpapi.NewServer(httpapi.Config{Guard: guard, Logger: slog.New(slog.DiscardHandler)}), make(pipes)
				go func() { _ = server.Serve(listener) }() // it ends when it is closed
				defer server.Close()
				near, far := net.Pipe()
				listener <- far
				began := time.Now()
				check.OK(t, near.SetDeadline(began.Add(time.Hour)))
				if tc.sent != "" {
					check.Must(io.WriteString(near, tc.sent))
				}
				told, err := io.ReadAll(near)
				if waited := time.Since(began).Truncate(time.Second); err != nil || waited != tc.after || !strings.Contains(string(told), tc.told) {
					t.Errorf("closed after %v with %q, %v; want %v and %q", waited, told, err, tc.after, tc.told)
				}
			})
		})
	}
}
