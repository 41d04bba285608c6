package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	// stallLimit is how long a run waits for a cluster that makes no progress.
	stallLimit   = 30 * time.Second
	pollInterval = 10 * time.Millisecond
)

// ErrVerification reports that what was read is not what was acknowledged.
var ErrVerification = errors.New("verification failed")

// Progress is a run's state so far.
type Progress struct {
	Elapsed       time.Duration
	Written, Read int64 // messages
}

// Result is what a run measured.
type Result struct {
	Written  Side  `json:"written"`
	Read     *Side `json:"read,omitempty"` // nil without consumers
	Verified bool  `json:"verified"`       // each acknowledged message was read once, intact and in order
}

type run struct {
	Config
	topic         string
	messages      messages
	prebuilt      *prebuilt
	members       []*kgo.Client // of the groups
	began         time.Time
	readFrom      time.Duration // since it began
	written, read tallies
}

// Run measures a workload. It deletes its topic even when it fails or ctx ends.
func Run(ctx context.Context, cfg Config) (result Result, err error) {
	if err := cfg.validate(); err != nil {
		return Result{}, err
	}
	r := &run{
		Config:   cfg,
		topic:    fmt.Sprintf("penstock-bench-%08x", rand.Uint32()),
		messages: newMessages(int(cfg.MessageBytes)),
		written:  make(tallies, cfg.Producers),
		read:     make(tallies, cfg.Copies*min(cfg.Consumers, int(cfg.Partitions))),
	}
	client, err := r.newClient()
	if err != nil {
		return Result{}, err
	}
	defer client.Close()
	if err := client.Ping(ctx); err != nil {
		return Result{}, fmt.Errorf("no Kafka broker answers at %s: %w", strings.Join(cfg.Brokers, ", "), err)
	}
	admin := kadm.NewClient(client)
	if err := r.createTopic(ctx, admin); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, r.deleteGroups(ctx, admin), r.deleteTopic(ctx, admin)) }()
	if err := r.awaitLeaders(ctx, admin); err != nil {
		return Result{}, err
	}
	if cfg.Prebuilt {
		if r.prebuilt, err = r.prebuild(ctx, client); err != nil {
			return Result{}, err
		}
	}
	if cfg.Groups {
		if err := r.joinGroups(ctx); err != nil {
			return Result{}, err
		}
	}
	if err := r.measure(ctx); err != nil {
		return Result{}, err
	}
	return r.result()
}

func (r *run) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(slices.Concat(opts, r.Login.KafkaOptions()),
		kgo.SeedBrokers(r.Brokers...),
		kgo.ClientID("penstock-bench"),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.RetryTimeout(5*time.Second),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(min(tries, 10)) * 100 * time.Millisecond }),
	)...)
}

func (r *run) now() time.Duration { return time.Since(r.began) }

// measure runs the producers to their end, and the consumers until they catch up.
func (r *run) measure(parent context.Context) error {
	all, ctx := errgroup.WithContext(parent)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	produce, consume := r.produce, r.consume
	if r.Prebuilt {
		produce, consume = r.producePrebuilt, r.consumePrebuilt
	}
	startReaders := func() {
		for consumer := range r.read {
			all.Go(func() error { return consume(reading, consumer) })
		}
	}
	if r.Measuring != nil {
		r.Measuring(true)
		defer r.Measuring(false)
	}
	if r.began = time.Now(); r.BeforeReading == nil {
		startReaders()
	}
	all.Go(func() error {
		r.report(reading)
		return nil
	})
	all.Go(func() error {
		defer stopReading()
		producers, writing := errgroup.WithContext(ctx)
		for producer := range r.written {
			producers.Go(func() error { return produce(writing, producer) })
		}
		if err := producers.Wait(); err != nil || len(r.read) == 0 {
			return err
		}
		if r.BeforeReading != nil {
			r.BeforeReading()
			r.readFrom = r.now()
			startReaders()
		}
		return r.awaitReaders(ctx)
	})
	return all.Wait()
}

// awaitReaders returns when the consumers have caught up or have stalled.
func (r *run) awaitReaders(ctx context.Context) error {
	read, moved := r.read.count(), time.Now()
	for read < int64(r.Copies)*r.written.count() && time.Since(moved) < stallLimit {
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
		if latest := r.read.count(); latest > read {
			read, moved = latest, time.Now()
		}
	}
	return nil
}

func (r *run) report(ctx context.Context) {
	for r.Progress != nil && pause(ctx, time.Second) == nil {
		r.Progress(Progress{r.now(), r.written.count(), r.read.count()})
	}
}

func (r *run) result() (Result, error) {
	result := Result{Written: r.written.side(r.MessageBytes, 0)}
	if len(r.read) == 0 {
		return result, nil
	}
	read := r.read.side(r.MessageBytes, r.readFrom)
	if read.Messages != int64(r.Copies)*result.Written.Messages || r.read.digest() != uint64(r.Copies)*r.written.digest() {
		return Result{}, fmt.Errorf("%w: the %d messages read are not the %d that were acknowledged",
			ErrVerification, read.Messages, result.Written.Messages)
	}
	result.Read, result.Verified = &read, true
	return result, nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
