package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	topicName = "events"
	// contested is the partition that every broker is made to write and read.
	contested = 0
)

var everyPartition = []int32{0, 1, 2}

// impatient makes a client give up on a broker sooner than franz-go does by default, which keeps the run short.
func impatient(more ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.MetadataMinAge(200 * time.Millisecond),
		kgo.RequestTimeoutOverhead(2 * time.Second),
		kgo.ProduceRequestTimeout(time.Second),
		kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
	}, more...)
}

// crew is goroutines that stop together.
type crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newCrew(t *testing.T) *crew {
	c := &crew{}
	c.ctx, c.cancel = context.WithCancel(t.Context())
	t.Cleanup(c.stop)
	return c
}

func (c *crew) run(work func(context.Context)) { c.running.Go(func() { work(c.ctx) }) }

func (c *crew) stop() {
	c.cancel()
	c.running.Wait()
}

// workload is the clients, and their history.
type workload struct {
	*site
	*recorder
	topicID kadm.TopicID
	admin   *kadm.Client

	writers, readers, askers *crew
	producers                []*kgo.Client
	// rushing has the writers that are pinned to these brokers go as fast as they can.
	rushing atomic.Pointer[[]*broker]
	visitor *member // a member of the group that comes and goes; nil while away
	members int     // how many there have been
	auditor auditor
}

func startWorkload(s *site) *workload {
	w := &workload{
		site: s, recorder: newRecorder(), topicID: s.createTopic(topicName), admin: kadm.NewClient(s.newClient(impatient()...)),
		writers: newCrew(s.t), readers: newCrew(s.t), askers: newCrew(s.t),
	}
	w.rushing.Store(new([]*broker))
	w.expect(impatientProducer, nil, everyPartition...)
	w.startProducer(impatientProducer, impatient()...)
	w.startProducer(defaultProducer)
	w.startTwinWriter()
	w.startConsumer()
	w.startGroup()
	w.startAsker()
	w.startLedger()
	for _, b := range s.brokers {
		w.startPinnedWriter(b)
		w.startPinnedReader(b)
	}
	return w
}

// awaitProgress waits until every client has done something new, but for those that need the excused broker.
func (w *workload) awaitProgress(excused *broker) {
	w.t.Helper()
	since := w.now()
	await(w.t, "the clients make progress", func(context.Context) error { return w.idleSince(since, excused) })
}
