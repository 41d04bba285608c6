package operate

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/demo"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

// patience is there to end a broken test, not to measure a working one.
const patience = time.Minute

func start(t *testing.T, options ...func(*server.Config)) *servertest.User {
	t.Parallel()
	return servertest.Use(t, servertest.Start(t, options...), login.Login{})
}

// startShop runs what `serve --demo` does, with a group that is 2 behind, a job, and a trigger whose function fails.
func startShop(t *testing.T) *servertest.User {
	function := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(function.Close)
	u := start(t, func(c *server.Config) { check.OK(t, c.Security.TriggerTargets.Add(function.URL)) })
	t.Cleanup(check.Must(demo.Start(t.Context(), u.Broker.KafkaAddr(), slog.New(slog.DiscardHandler))).Close)
	u.CreateTopic("refunds", 1)
	u.Produce("refunds", "one", "two", "three")
	commit(u, "billing", "refunds", 1)
	u.Call(200, "POST /v1/jobs", `{"name":"takings","topic":"takings","window":"5m","sql":"SELECT count(*) AS orders FROM orders"}`)
	u.Call(200, "POST /v1/triggers", `{"name":"notify","topic":"clicks","url":"`+function.URL+`"}`)
	return u
}

func commit(u *servertest.User, group, topic string, offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	check.OK(u, kadm.NewClient(u.Kafka).CommitAllOffsets(u.Context(), group, offsets))
}

// startProgram runs one until the test ends. It waits for a pattern in its output, and returns the pattern's group.
func startProgram(t *testing.T, ready, program string, args ...string) string {
	output := check.Must(os.Create(filepath.Join(t.TempDir(), "output")))
	defer output.Close()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr, cmd.Cancel = output, output, nil
	check.OK(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait() // it reports the signal
	})
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		text := check.Must(os.ReadFile(output.Name()))
		if found := regexp.MustCompile(ready).FindSubmatch(text); found != nil {
			return string(found[1])
		} else if time.Since(began) > patience {
			t.Fatalf("%s did not start: %s", program, text)
		}
	}
}
