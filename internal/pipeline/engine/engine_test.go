package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

type sourceFunc func(context.Context, *Queue) error

func (f sourceFunc) Read(ctx context.Context, q *Queue) error { return f(ctx, q) }

// counter is a source of the numbers from 0, each at its own offset.
type counter struct {
	count     int
	delivered int64 // the offset after the last
}

func (c *counter) Read(ctx context.Context, q *Queue) error {
	for i := 0; i < c.count && ctx.Err() == nil; i++ {
		q.PutAt(&record.Record{Value: []byte(strconv.Itoa(i))}, Position{Offset: int64(i)})
	}
	return nil
}

func (c *counter) Delivered(positions []Position) { c.delivered = positions[0].Offset + 1 }

// memory is a sink. Without a judge it acknowledges everything at once.
type memory struct {
	judge func(m *kgo.Record, answer func(error))

	mu       sync.Mutex
	messages []string
}

func (s *memory) Send(messages []kgo.Record, answer func(*kgo.Record, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range messages {
		m := &messages[i]
		text := fmt.Appendf(nil, "%s %s", m.Topic, m.Value)
		for _, h := range m.Headers {
			text = fmt.Appendf(text, " %s=%s", h.Key, h.Value)
		}
		if s.messages = append(s.messages, string(text)); s.judge == nil {
			answer(m, nil)
		} else {
			s.judge(m, func(err error) { answer(m, err) })
		}
	}
}

func config(t testing.TB, source Source, sink Sink, stages ...Stage) Config {
	return Config{
		Source: source, Sink: sink, Stages: stages, Workers: 4, QueueBytes: 64 << 10, BatchRecords: 8, Patience: time.Minute, Notef: t.Logf,
		Output: Output{Topic: "out", DeadLetter: "dead", MaxMessageBytes: 1000},
	}
}

func each(name string, act func(*record.Record)) Stage {
	return Stage{Name: name, NewWork: func() Work {
		return func(b *record.Batch) {
			for i := range b.Records {
				if b.Records[i].Live() {
					act(&b.Records[i])
				}
			}
		}
	}}
}

func TestOrderSurvivesUnevenWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dawdle := each("dawdle", func(*record.Record) { time.Sleep(rand.N(time.Millisecond)) })
		next := 0
		ordered := each("ordered", func(r *record.Record) {
			if next++; string(r.Value) != strconv.Itoa(next-1) {
				r.Err = errors.New("out of order")
			}
		})
		ordered.Ordered = true
		source, sink := &counter{count: 3000}, new(memory)
		check.OK(t, New(config(t, source, sink, dawdle, ordered, dawdle)).Run(t.Context()))
		check.Equal(t, "messages", len(sink.messages), source.count)
		for i, m := range sink.messages {
			check.Equal(t, "message", m, fmt.Sprint("out ", i))
		}
		check.Equal(t, "delivered", source.delivered, 3000)
	})
}

func TestEveryRecordIsAccountedFor(t *testing.T) {
	sink := new(memory)
	e := New(config(t, &counter{count: 5}, sink, each("sort", func(r *record.Record) {
		switch original := string(r.Value); original {
		case "1":
			r.Dropped = true
		case "2":
			r.Value, r.Err = []byte("half done"), errors.New("no good")
		case "3":
			r.Routes = []record.Route{{Topic: "a", Rule: []byte("first")}, {Topic: "b", Rule: []byte("second")}}
		case "4":
			r.Value = make([]byte, 2000)
		}
	})))
	check.OK(t, e.Run(t.Context()))
	check.Same(t, "messages", sink.messages, []string{
		"out 0", "dead 2 penstock.stage=sort penstock.error=no good", "a 3 penstock.rule=first", "b 3 penstock.rule=second",
		"dead 4 penstock.stage=output penstock.error=the message takes 2256 bytes and the topics allow 1000; raise their max.message.bytes",
	})
	check.Same(t, "delivered", e.Summary().Delivered, map[string]int64{"out": 1, "a": 1, "b": 1, "dead": 2})
	outcomes := map[string]float64{}
	for _, family := range check.Must(e.Metrics().Gather()) {
		for _, m := range family.GetMetric() {
			if family.GetName() == "penstock_pipeline_stage_records_total" {
				outcomes[m.GetLabel()[0].GetValue()] = m.GetCounter().GetValue()
			}
		}
	}
	check.Same(t, "outcomes", outcomes, map[string]float64{"passed": 3, "filtered": 1, "failed": 1})
}

func TestALargeDeadLetterIsSealedAndSentInParts(t *testing.T) {
	value := bytes.Repeat([]byte("abcdefghij"), 250)
	var joined []byte
	sink := &memory{judge: func(m *kgo.Record, answer func(error)) {
		if joined = append(joined, m.Value...); len(m.Value) > 1000 || m.Key == nil {
			t.Errorf("a part has %d bytes and the key %q", len(m.Value), m.Key)
		}
		answer(nil)
	}}
	c := config(t, sourceFunc(func(_ context.Context, q *Queue) error {
		q.Put(&record.Record{Value: value, Err: errors.New("it has the card 4111")})
		return nil
	}), sink)
	c.Output.NewSeal = func() func(dst, plain []byte) []byte {
		return func(dst, plain []byte) []byte { return append(dst, bytes.ToUpper(plain)...) }
	}
	check.OK(t, New(c).Run(t.Context()))
	check.Equal(t, "the reason is in the clear", strings.Contains(strings.Join(sink.messages, ""), "4111"), false)
	check.Same(t, "the parts", joined, bytes.ToUpper(value))
	if n := len(sink.messages); !strings.HasSuffix(sink.messages[n-1], fmt.Sprintf("penstock.encrypted=true penstock.part=%d/%[1]d", n)) {
		t.Fatalf("the last is %s", sink.messages[n-1])
	}
}

// slowSink answers once release is closed.
func slowSink(release <-chan struct{}) *memory {
	return &memory{judge: func(_ *kgo.Record, answer func(error)) {
		go func() {
			<-release
			answer(nil)
		}()
	}}
}

func TestAFullQueueSlowsASourceThatCanWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		source, sink := &counter{count: 2000}, slowSink(release)
		e := New(config(t, source, sink))
		done := make(chan error)
		go func() { done <- e.Run(t.Context()) }()
		time.Sleep(time.Hour / 10)
		if read := e.Summary().Read; read > 130 || source.delivered != 0 {
			t.Fatalf("%d were read and %d delivered", read, source.delivered)
		}
		close(release)
		check.OK(t, <-done)
		check.Equal(t, "messages", len(sink.messages), source.count)
	})
}

func TestWhatCannotWaitIsDroppedCountedAndReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		c := config(t, sourceFunc(func(_ context.Context, q *Queue) error {
			q.Offer(make([]record.Record, 1000))
			time.Sleep(time.Second)
			close(release)
			return nil
		}), slowSink(release))
		var notes []string
		c.Notef = func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
		e := New(c)
		check.OK(t, e.Run(t.Context()))
		check.Same(t, "summary", e.Summary(), Summary{Read: 128, Dropped: 872, Delivered: map[string]int64{"out": 128}})
		check.Same(t, "notes", notes, []string{"Dropped 872 records that came faster than they could be delivered."})
	})
}

func TestNothingIsCommittedBeyondARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := errors.New("refused")
		source := &counter{count: 100_000}
		err := New(config(t, source, &memory{judge: func(m *kgo.Record, answer func(error)) {
			if string(m.Value) == "500" { // later ones are acknowledged first
				time.AfterFunc(time.Second, func() { answer(refusal) })
			} else {
				answer(nil)
			}
		}})).Run(t.Context())
		check.Is(t, err, refusal)
		if source.delivered > 500 || source.delivered <= 500-8 {
			t.Fatalf("%d are reported delivered", source.delivered)
		}
	})
}

func TestAStopGivesUpOnSilentBrokersAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := New(config(t, &counter{count: 10}, &memory{judge: func(*kgo.Record, func(error)) {}})).Run(ctx)
		check.Equal(t, "error", err.Error(), "the brokers acknowledged nothing for 1m1s; 10 records that had been read may not have arrived")
	})
}

func TestASourcesErrorWaitsForItsRecords(t *testing.T) {
	damage, sink := errors.New("damage"), new(memory)
	check.Is(t, New(config(t, sourceFunc(func(_ context.Context, q *Queue) error {
		q.Put(&record.Record{Value: []byte("whole")})
		q.Put(&record.Record{Value: []byte("ha"), Err: damage})
		return damage
	}), sink)).Run(t.Context()), damage)
	check.Same(t, "messages", sink.messages, []string{"out whole", "dead ha penstock.stage=source penstock.error=damage"})
}
