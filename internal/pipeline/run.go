package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/sink"
	"github.com/penstock-io/penstock/internal/pipeline/source"
)

const usualPatience = 30 * time.Second

// Options say where a pipeline's messages go.
type Options struct {
	Brokers []string
	Login   login.Login
	// DryRun, unless it is nil, gets a line for each message. Nothing is then created, sent or committed.
	DryRun io.Writer
	// Patience is how long a stop waits for silent brokers. Zero is 30 seconds.
	Patience time.Duration
	// Notef takes sentences about drops, dead letters and the like, from any goroutine.
	Notef func(format string, args ...any)
}

func (o Options) client() []kgo.Opt {
	return append(o.Login.KafkaOptions(),
		kgo.SeedBrokers(o.Brokers...), kgo.ClientID("penstock-pipeline"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(100*time.Millisecond))
}

// Run is a pipeline whose topics exist and whose source is open.
type Run struct {
	*engine.Engine
	source source.Source
	kafka  *sink.Kafka // nil in a dry run
}

// Open makes the pipeline ready to run.
func (p *Pipeline) Open(ctx context.Context, o Options) (_ *Run, err error) {
	if p.plan.Obstacle != nil {
		return nil, p.plan.Obstacle
	}
	r := new(Run)
	config := engine.Config{
		Stages: p.plan.Stages, Workers: p.plan.Workers, QueueBytes: p.queueBytes, BatchRecords: p.plan.BatchRecords,
		Output:   engine.Output{Topic: p.output.topic, DeadLetter: p.output.deadLetter, NewSeal: p.plan.NewSeal},
		Patience: cmp.Or(o.Patience, usualPatience), Notef: o.Notef,
	}
	if o.DryRun != nil {
		config.Sink, config.Output.MaxMessageBytes = sink.NewPrinter(o.DryRun), math.MaxInt32
	} else {
		if r.kafka, err = sink.Connect(ctx, p.sinkConfig(o)); err != nil {
			return nil, err
		}
		config.Sink, config.Output.MaxMessageBytes = r.kafka, r.kafka.MaxMessageBytes
	}
	if r.source, err = p.openSource(ctx, o); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	config.Source = r.source
	r.Engine = engine.New(config)
	return r, nil
}

func (p *Pipeline) sinkConfig(o Options) sink.Config {
	c := sink.Config{Client: o.client(), Compression: p.output.compression, Linger: p.output.linger, Notef: o.Notef}
	for _, name := range p.Topics() {
		c.Topics = append(c.Topics, sink.Topic{Name: name, Partitions: p.output.partitions, Table: p.output.table && name != p.output.deadLetter})
	}
	return c
}

// Reading says what the source is, with the port that it was given.
func (r *Run) Reading() string { return r.source.String() }

// Close closes the connections. A topic source commits what was delivered.
func (r *Run) Close() (err error) {
	if r.kafka != nil {
		r.kafka.Close()
	}
	if r.source != nil {
		err = r.source.Close()
	}
	return err
}
