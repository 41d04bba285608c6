package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/wire"
)

// asEmptyServer makes the test's own binary serve an empty handler, at the address in this variable.
const asEmptyServer = "BENCH_RUN_AS_EMPTY_SERVER"

func serveNothing(addr string) error {
	return http.ListenAndServe(addr, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }))
}

func createEventsTopic(b *testing.B, p *broker, options ...kgo.Opt) *kgo.Client {
	kafka := check.Must(kgo.NewClient(append(options, kgo.SeedBrokers(p.addr))...))
	b.Cleanup(kafka.Close)
	check.Must(kadm.NewClient(kafka).CreateTopic(b.Context(), 8, -1, nil, "events"))
	return kafka
}

// postRate returns how many single events a second a server takes from 256 connections.
func postRate(b *testing.B, addr string) float64 {
	const connections, eventBytes = 256, 200
	request := fmt.Appendf(nil, "POST /events/messages HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", addr, eventBytes, strings.Repeat("x", eventBytes))
	var posters errgroup.Group
	var count atomic.Int64
	began := time.Now()
	for range connections {
		conn := check.Must(net.Dial("tcp", addr))
		posters.Go(func() error {
			defer conn.Close()
			for answers := bufio.NewReader(conn); time.Since(began) < *runFor; count.Add(1) {
				_, _ = conn.Write(request) // a failure shows in the answer
				if resp, err := http.ReadResponse(answers, nil); err != nil {
					return err
				} else if resp.Body.Close(); resp.StatusCode != http.StatusCreated {
					return errors.New(resp.Status)
				}
			}
			return nil
		})
	}
	check.OK(b, posters.Wait())
	return float64(count.Load()) / time.Since(began).Seconds()
}

func BenchmarkPosts(b *testing.B) {
	p, emptyAddr := startBroker(b, nil), freeAddr()
	createEventsTopic(b, p)
	empty := exec.CommandContext(b.Context(), os.Args[0])
	empty.Env = append(os.Environ(), asEmptyServer+"="+emptyAddr)
	check.OK(b, empty.Start())
	b.Cleanup(func() { _ = empty.Wait() })
	check.Eventually(b, "the empty server listens", func() bool {
		conn, err := net.Dial("tcp", emptyAddr)
		return err == nil && conn.Close() == nil
	})
	var ours, theirs float64
	writes := p.counter("io", "syscw")
	for b.Loop() {
		theirs, ours = theirs+postRate(b, emptyAddr), ours+postRate(b, p.http)
	}
	posts := ours * runFor.Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/float64(b.N), "posts/s")
	b.ReportMetric(theirs/float64(b.N), "empty-posts/s")
	b.ReportMetric(ours/theirs, "ratio")
	b.ReportMetric(posts/(p.counter("io", "syscw")-writes-posts), "posts/other-write") // each answer is a write too
}

// BenchmarkTriggerDelay times the same events, from the call that produces each, to a function and to a Kafka consumer.
func BenchmarkTriggerDelay(b *testing.B) {
	const interval = 5 * time.Millisecond
	arrived := make(chan time.Time, 1)
	function := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- time.Now()
	}))
	defer function.Close()
	p := startBroker(b, nil, "--trigger-allow", function.URL)
	producer := createEventsTopic(b, p, kgo.ProducerLinger(0), kgo.DefaultProduceTopic("events"))
	check.Must(check.Must(client.New(p.http, login.Login{})).CreateTrigger(b.Context(), wire.TriggerSpec{Name: "timed", Topic: "events", URL: function.URL}))
	consumer := check.Must(kgo.NewClient(kgo.SeedBrokers(p.addr), kgo.ConsumeTopics("events")))
	defer consumer.Close()

	var byTrigger, byKafka []time.Duration
	for b.Loop() {
		for began := time.Now(); time.Since(began) < *runFor; time.Sleep(interval) {
			sent := time.Now()
			producer.Produce(context.Background(), kgo.KeyStringRecord(sent.String(), "{}"), nil)
			check.OK(b, consumer.PollFetches(b.Context()).Err())
			byKafka, byTrigger = append(byKafka, time.Since(sent)), append(byTrigger, (<-arrived).Sub(sent))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, delays := range map[string][]time.Duration{"trigger-p50-ms": byTrigger, "kafka-p50-ms": byKafka} {
		slices.Sort(delays)
		b.ReportMetric(delays[len(delays)/2].Seconds()*1000, name)
	}
}
