// Package demo feeds a broker the events of an imaginary shop, as any Kafka
// client would, so that there is something to query straight away.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions = 3
	history    = time.Hour
)

// topicConfigs bound what the shop keeps in the log, and tell its topics from
// others of the same names.
var topicConfigs = map[string]*string{
	"table.format":    new("json"),
	"retention.ms":    new("86400000"),
	"retention.bytes": new("100000000"),
}

// The shop's topics, each of which has a table.
const (
	clicks   = "clicks"
	logins   = "logins"
	orders   = "orders"
	health   = "server_health"
	machines = "device_usage"
)

// Feed produces the shop's events as they happen.
type Feed struct {
	client *kgo.Client
	shop   *shop
	stop   context.CancelFunc
	done   chan struct{}
}

// Start creates the shop's missing topics and fills them with an hour of
// history. New events then follow until Close.
func Start(ctx context.Context, broker string, logger *slog.Logger) (*Feed, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ClientID("penstock-demo"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(100*time.Millisecond), kgo.RecordRetries(3), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	now := time.Now().Truncate(time.Second)
	f := &Feed{client: client, shop: newShop(uint64(now.Unix())), done: make(chan struct{})}
	if err := f.backfill(ctx, now); err != nil {
		client.Close()
		return nil, fmt.Errorf("start the demo: %w", err)
	}
	ctx, f.stop = context.WithCancel(ctx)
	go f.follow(ctx, logger)
	return f, nil
}

// Close stops the feed.
func (f *Feed) Close() {
	f.stop()
	<-f.done
	f.client.Close()
}

func (f *Feed) backfill(ctx context.Context, now time.Time) error {
	admin, names := kadm.NewClient(f.client), []string{clicks, logins, orders, health, machines}
	if err := refuseForeignTopics(ctx, admin, names); err != nil {
		return err
	}
	topics, err := admin.CreateTopics(ctx, partitions, -1, topicConfigs, names...)
	if err != nil {
		return err
	}
	for _, t := range topics {
		if t.Err != nil && !errors.Is(t.Err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("create topic %s: %w", t.Topic, t.Err)
		}
	}
	var past []event
	for at := now.Add(-history); at.Before(now); at = at.Add(time.Second) {
		for _, e := range f.shop.second(at) {
			if created := topics[e.topic].Err == nil; created {
				past = append(past, e)
			}
		}
	}
	return f.send(ctx, past)
}

// refuseForeignTopics keeps invented events out of somebody's real orders.
func refuseForeignTopics(ctx context.Context, admin *kadm.Client, names []string) error {
	described, err := admin.DescribeTopicConfigs(ctx, names...)
	if err != nil {
		return err
	}
	for _, t := range described {
		if t.Err != nil && !errors.Is(t.Err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("describe topic %s: %w", t.Name, t.Err)
		}
		for _, config := range t.Configs {
			if want := topicConfigs[config.Key]; want != nil && *want != config.MaybeValue() {
				return fmt.Errorf("topic %s exists and is not the demo's: give the demo a folder of its own with --data", t.Name)
			}
		}
	}
	return nil
}

func (f *Feed) follow(ctx context.Context, logger *slog.Logger) {
	defer close(f.done)
	ticks := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			if err := f.send(ctx, f.shop.second(now.Add(-time.Second))); err != nil && ctx.Err() == nil {
				logger.Warn("the demo has stopped", "error", err)
				return
			}
		}
	}
}

func (f *Feed) send(ctx context.Context, events []event) error {
	records := make([]*kgo.Record, len(events))
	for i, e := range events {
		value, err := json.Marshal(e.body)
		if err != nil {
			return err
		}
		records[i] = &kgo.Record{Topic: e.topic, Key: []byte(e.key), Value: value, Timestamp: e.at}
	}
	return f.client.ProduceSync(ctx, records...).FirstErr()
}
