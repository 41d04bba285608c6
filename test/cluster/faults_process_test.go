package cluster

import (
	"bytes"
	"context"
	"net/http"
	"syscall"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cluster"
)

// fencedLine is what a broker logs on finding that the others have given it up.
const fencedLine = "was taken for dead"

func (t *trial) killOne() {
	b := t.victim()
	kill(b)
	died := t.now()
	t.awaitSeen(b, cluster.Silent)
	for _, producer := range []string{impatientProducer, defaultProducer} {
		await(t.t, producer+" resumes", func(context.Context) error {
			after, all := t.resumed(producer, died)
			if all {
				t.note("%s resumed in every partition %.1f s after the kill", producer, after.Seconds())
			}
			return unless(all, "some partition has taken nothing")
		})
	}
	t.awaitProgress(b)
	start(b)
}

func (t *trial) killAll() {
	kill(t.brokers...)
	t.dealClocks()
	start(t.brokers...)
	t.checkClocks()
}

func (t *trial) rollingRestart() {
	t.dealClocks()
	for _, i := range t.dice.Perm(len(t.brokers)) {
		stop(t.brokers[i])
		start(t.brokers[i])
		t.awaitAllLive()
	}
	t.checkClocks()
}

// dealClocks makes, from their next starts, one broker's clock slow and one's
// fast by minutes. They stay within the 15 that S3 allows a signature.
func (t *trial) dealClocks() {
	for place, i := range t.dice.Perm(len(t.brokers)) {
		if skew := time.Duration(place-1) * time.Duration(2+t.dice.IntN(8)) * time.Minute; canSkewClocks {
			t.brokers[i].skew = skew
		}
	}
}

func (t *trial) checkClocks() {
	for _, b := range t.brokers {
		resp, err := http.Get("http://" + b.http + "/healthz")
		check.OK(t.t, err)
		resp.Body.Close()
		told := check.Must(http.ParseTime(resp.Header.Get("Date")))
		check.Equal(t.t, "the error of the clock of "+b.name, time.Until(told).Round(time.Minute), b.skew)
	}
}

// freeze stops a broker for a time, and for as long as meanwhile takes.
func (t *trial) freeze(b *broker, d time.Duration, meanwhile func()) {
	t.startQuery(b, theTable)
	pause(t.t.Context(), time.Duration(t.dice.Int64N(int64(writePause/2)))) // so that it may freeze in the middle of it
	b.inService.Store(false)
	b.signal(syscall.SIGSTOP)
	ctx, cancel := context.WithTimeout(t.t.Context(), d)
	defer cancel()
	pause(ctx, d/2)
	unanswered := make(chan error, 1)
	go func() { unanswered <- b.api.Ready(ctx) }()
	meanwhile()
	check.Equal(t.t, "the frozen broker gave no answer", <-unanswered != nil, true)
	<-ctx.Done()
	b.signal(syscall.SIGCONT)
	t.returnToService(b)
}

func (t *trial) freezeBriefly() { t.freeze(t.victim(), time.Second, func() {}) }

func (t *trial) freezeUntilFenced() {
	b := t.victim()
	awaitFenced := t.expectFencing(b)
	t.freeze(b, time.Minute, func() {
		t.awaitSeen(b, cluster.Silent)
		t.awaitProgress(b)
	})
	awaitFenced()
}

// expectFencing returns a wait for the broker to find that it has been fenced since now.
func (t *trial) expectFencing(b *broker) (wait func()) {
	before := bytes.Count(b.log(), []byte(fencedLine))
	return func() {
		await(t.t, b.name+" finds that it was fenced", func(context.Context) error {
			return unless(bytes.Count(b.log(), []byte(fencedLine)) > before, "it has not logged %q", fencedLine)
		})
	}
}
