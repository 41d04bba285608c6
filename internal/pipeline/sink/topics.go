package sink

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	prepareTimeout = time.Minute

	// usualMessageBytes is taken for a topic whose limit the login may not read.
	usualMessageBytes = 1_000_000
	minMessageBytes   = 512 // the least that the client takes
	maxMessageBytes   = 16 << 20
)

// Topic is a topic that the pipeline writes, and how to create it if it is missing.
type Topic struct {
	Name       string
	Partitions int32 // -1 leaves it to the cluster
	Table      bool
}

// prepareTopics returns the largest message that all the topics take.
func prepareTopics(ctx context.Context, c Config) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	client, err := kgo.NewClient(c.Client...)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	if err := Reach(ctx, client); err != nil {
		return 0, err
	}
	admin := kadm.NewClient(client)
	names := make([]string, len(c.Topics))
	for i, t := range c.Topics {
		names[i] = t.Name
	}
	existing, err := admin.ListTopics(ctx, names...)
	if err != nil {
		return 0, fmt.Errorf("look up the topics %s: %w", strings.Join(names, ", "), err)
	}
	for _, t := range c.Topics {
		if !existing.Has(t.Name) {
			if err := create(ctx, admin, t, c.Notef); err != nil {
				return 0, err
			}
		}
	}
	return messageLimit(ctx, admin, names), nil
}

// Reach fails unless a broker answers the client.
func Reach(ctx context.Context, client *kgo.Client) error {
	if err := client.Ping(ctx); err != nil {
		seeds, _ := client.OptValue(kgo.SeedBrokers).([]string)
		return fmt.Errorf("no Kafka broker answers at %s: %w; check --brokers and the login, or try --dry-run", strings.Join(seeds, ", "), err)
	}
	return nil
}

func create(ctx context.Context, admin *kadm.Client, t Topic, notef func(string, ...any)) error {
	var configs map[string]*string
	if t.Table {
		configs = map[string]*string{"table.format": new("json")}
	}
	_, err := admin.CreateTopic(ctx, t.Partitions, -1, configs, t.Name)
	if t.Table && errors.Is(err, kerr.InvalidConfig) {
		notef("Topic %s gets no table, since these brokers have none.", t.Name)
		_, err = admin.CreateTopic(ctx, t.Partitions, -1, nil, t.Name)
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("topic %s is missing, and creating it failed: %w", t.Name, err)
	}
	return nil
}

func messageLimit(ctx context.Context, admin *kadm.Client, topics []string) int {
	described, err := admin.DescribeTopicConfigs(ctx, topics...)
	if err != nil {
		return usualMessageBytes
	}
	limit := maxMessageBytes
	for _, topic := range described {
		own := usualMessageBytes
		for _, config := range topic.Configs {
			if n, err := strconv.Atoi(config.MaybeValue()); err == nil && config.Key == "max.message.bytes" {
				own = n
			}
		}
		limit = min(limit, own)
	}
	return max(limit, minMessageBytes)
}
