// Package pipelines runs whole pipelines against a real broker.
package pipelines

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline"
	"github.com/penstock-io/penstock/internal/pipeline/opencl"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

type broker struct {
	*server.Server
	client *kgo.Client
	admin  *kadm.Client
}

func startBroker(t testing.TB) broker {
	b := broker{Server: servertest.Start(t)}
	b.client = b.newClient(t)
	b.admin = kadm.NewClient(b.client)
	return b
}

func (b broker) newClient(t testing.TB, options ...kgo.Opt) *kgo.Client {
	client := check.Must(kgo.NewClient(append(options, kgo.SeedBrokers(b.KafkaAddr()), kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond))...))
	t.Cleanup(client.Close)
	return client
}

// read returns a topic's first count messages.
func (b broker) read(t testing.TB, topic string, count int) (messages []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client := b.newClient(t, kgo.ConsumeTopics(topic))
	for len(messages) < count {
		fetches := client.PollFetches(ctx)
		check.OK(t, fetches.Err())
		messages = append(messages, fetches.Records()...)
	}
	return messages
}

// query returns the one text that some SQL selects.
func (b broker) query(t testing.TB, sql string) string {
	t.Helper()
	response, err := http.Post(b.HTTPURL()+"/v1/sql?format=jsonl", "text/plain", strings.NewReader("select ("+sql+")::varchar as answer"))
	check.OK(t, err)
	defer response.Body.Close()
	body := check.Must(io.ReadAll(response.Body))
	var row struct{ Answer string }
	if json.Unmarshal(body, &row) != nil || row.Answer == "" {
		t.Fatalf("%s: %s", sql, body)
	}
	return row.Answer
}

// A running pipeline ends with its input, with stop, or with the test.
type running struct {
	*pipeline.Run
	cancel context.CancelFunc
	wait   func() error
}

func writePipeline(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "test.yaml")
	check.OK(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (b broker) options(t testing.TB) pipeline.Options {
	return pipeline.Options{Brokers: []string{b.KafkaAddr()}, Notef: t.Logf}
}

func (b broker) start(t testing.TB, path string, stdin io.Reader) running {
	t.Helper()
	return start(t, path, stdin, b.options(t))
}

func start(t testing.TB, path string, stdin io.Reader, o pipeline.Options) running {
	t.Helper()
	p, err := pipeline.Load(path, pipeline.Input{Stdin: stdin})
	check.OK(t, err)
	t.Cleanup(p.Close)
	run, err := p.Open(t.Context(), o)
	if (errors.Is(err, opencl.ErrUnavailable) && os.Getenv("CI") == "") || errors.Is(err, os.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	check.OK(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(run.Run(ctx), run.Close()) }()
	r := running{run, cancel, sync.OnceValue(func() error { return <-ended })}
	t.Cleanup(func() { _ = r.wait() }) // a test that cares has asked
	return r
}

// address is where a UDP or TCP source listens.
func (r running) address() string { return strings.Fields(r.Reading())[1] }

func (r running) awaitRead(t testing.TB, count int) {
	t.Helper()
	check.Eventually(t, "the records are read", func() bool { return r.Summary().Read >= int64(count) })
}

func (r running) stop() error {
	r.cancel()
	return r.wait()
}
