package cluster

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

func TestRouting(t *testing.T) {
	t.Parallel()
	s := newSite(t, false, false)
	var outside []string // each broker's address for the clients of its second listener
	for _, rack := range []string{"east", "west", "west"} {
		behind := freeAddr()
		gateway := startProxy(t, behind, followHTTP).addr
		s.addBroker("--rack", rack, "--listener", "outside://"+behind+"?advertise="+gateway)
		outside = append(outside, gateway)
	}
	east, late := s.brokers[0], s.brokers[2]
	start(s.brokers[:2]...)
	s.createTopic(topicName)
	w := &workload{site: s, recorder: newRecorder(), writers: newCrew(t)}
	w.startProducer(impatientProducer, impatient()...)

	// A new broker takes its share from a producer that is already running.
	await(t, "the producer is running", func(context.Context) error { return unless(w.acknowledged(impatientProducer, 0) > 0, "no write") })
	start(late)
	s.awaitAllLive()
	await(t, "every broker takes messages", func(ctx context.Context) error {
		view, err := east.api.Cluster(ctx)
		for _, b := range view.Brokers {
			err = errors.Join(err, unless(b.InBytesPerSecond > 0, "%s takes none", b.Kafka))
		}
		return err
	})
	check.Same(t, "the shares", leaders(t, s.newClient()), map[string]int{east.kafka: 1, s.brokers[1].kafka: 1, late.kafka: 1})
	shown := check.Must(exec.Command(check.Must(program()), "cluster", "--server", east.http).Output())
	check.Equal(t, "the live brokers in\n"+string(shown), strings.Count(string(shown), " live "), 3)

	// The clients of a listener hear only of that listener.
	fromOutside := s.newClient(kgo.SeedBrokers(outside[0]), kgo.DefaultProduceTopic(topicName))
	check.Same(t, "the leaders outside", slices.Sorted(maps.Keys(leaders(t, fromOutside))), slices.Sorted(slices.Values(outside)))
	check.OK(t, fromOutside.ProduceSync(t.Context(), kgo.StringRecord("{}")).FirstErr())

	// A client that names a rack stays in it.
	check.Same(t, "the leaders in the east", leaders(t, s.newClient(kgo.ClientID("billing,rack=east"))), map[string]int{east.kafka: partitions})
	var sources fetchSources
	consumer := s.newClient(kgo.Rack("east"), kgo.ConsumeTopics(topicName), kgo.WithHooks(&sources))
	await(t, "every partition is read in the east", func(ctx context.Context) error {
		err := consumer.PollFetches(ctx).Err()
		for p := range sources {
			err = errors.Join(err, unless(sources[p].Load() == east.kafka, "partition %d came from %v", p, sources[p].Load()))
		}
		return err
	})
	w.with(func(h *history) { check.Same(t, "the producer's errors", h.Complaints, nil) })
}

// leaders returns how many of the topic's partitions a client is told to find at each address.
func leaders(t *testing.T, c *kgo.Client) map[string]int {
	metadata, err := kadm.NewClient(c).Metadata(t.Context(), topicName)
	check.OK(t, err)
	shares := map[string]int{}
	for _, p := range metadata.Topics[topicName].Partitions {
		b := metadata.Brokers[slices.IndexFunc(metadata.Brokers, func(b kadm.BrokerDetail) bool { return b.NodeID == p.Leader })]
		shares[addrOf(b.Host, b.Port)]++
	}
	return shares
}

// fetchSources has the address of the broker that last served each partition.
type fetchSources [partitions]atomic.Value

func (s *fetchSources) OnFetchBatchRead(from kgo.BrokerMetadata, _ string, partition int32, _ kgo.FetchBatchMetrics) {
	s[partition].Store(addrOf(from.Host, from.Port))
}
