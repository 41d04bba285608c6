package events

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cli"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

// TestMain makes the test's own binary the penstock command, when it is run by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "penstock" {
		os.Exit(cli.Main())
	}
	m.Run()
}

func start(t *testing.T, options ...func(*server.Config)) *servertest.User {
	t.Parallel()
	return servertest.Use(t, servertest.Start(t, options...), login.Login{})
}

// event is a CloudEvent.
type event map[string]any

// call is a request that a function has had.
type call struct {
	header http.Header
	body   []byte
	status int
}

// function is a trigger's target, which answers as its test says.
type function struct {
	*httptest.Server

	mu    sync.Mutex
	calls []call
}

func startFunction(t testing.TB, answer func(w http.ResponseWriter, body string) (status int)) *function {
	f := new(function)
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{header: r.Header, status: http.StatusOK}
		if c.body, _ = io.ReadAll(r.Body); answer != nil {
			c.status = answer(w, string(c.body))
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.calls = append(f.calls, c)
		w.WriteHeader(c.status)
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *function) allow(c *server.Config) { _ = c.Security.TriggerTargets.Add(f.URL + "/hooks") }

func (f *function) had() []call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// await returns the events that have been accepted, once there are that many.
func (f *function) await(t testing.TB, count int) (all []event) {
	t.Helper()
	check.Eventually(t, "the events arrive", func() bool {
		all = nil
		for _, c := range f.had() {
			var some []event
			if c.body[0] != '[' {
				c.body = fmt.Appendf(nil, "[%s]", c.body)
			}
			if check.OK(t, json.Unmarshal(c.body, &some)); c.status == http.StatusOK {
				all = append(all, some...)
			}
		}
		return len(all) >= count
	})
	check.Equal(t, "events", len(all), count)
	return all
}
