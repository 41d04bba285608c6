package migrate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/client/login"
)

const requestPatience = 10 * time.Second

// Endpoint says how to reach a cluster by Kafka's protocol.
type Endpoint struct {
	Brokers []string
	Login   login.Login
}

// newClient makes every Kafka client of an import.
func (e Endpoint) newClient() (*kgo.Client, error) {
	return kgo.NewClient(append(e.Login.KafkaOptions(),
		kgo.SeedBrokers(e.Brokers...),
		kgo.ClientID("penstock-import"),
		kgo.DisableClientMetrics(),
		kgo.RetryTimeout(requestPatience),
		kgo.MetadataMinAge(10*time.Millisecond), // the admin calls cache for this long
		kgo.BrokerMaxReadBytes(batch.MaxBytes),
	)...)
}

// cluster is the source or the target.
type cluster struct {
	role     string
	id       string
	admin    *kadm.Client
	patience time.Duration
	// A broker serves one connection's requests in turn, so each fetch borrows a client of its own.
	fetchers chan *kgo.Client
}

func connect(ctx context.Context, role string, e Endpoint, config Config) (*cluster, error) {
	c := &cluster{role: role, patience: config.Patience, fetchers: make(chan *kgo.Client, config.Parallel)}
	if err := c.open(ctx, e); err != nil {
		c.close()
		return nil, fmt.Errorf("cannot reach the %s at %s: %w", role, strings.Join(e.Brokers, ","), err)
	}
	return c, nil
}

func (c *cluster) open(ctx context.Context, e Endpoint) error {
	client, err := e.newClient()
	if err != nil {
		return err
	}
	c.admin = kadm.NewClient(client)
	if err := client.Ping(ctx); err != nil {
		return err
	}
	for range cap(c.fetchers) {
		if client, err = e.newClient(); err != nil {
			return err
		}
		c.fetchers <- client
	}
	metadata, err := c.admin.BrokerMetadata(ctx)
	c.id = metadata.Cluster
	return err
}

func (c *cluster) close() {
	if c.admin != nil {
		c.admin.Close()
	}
	for range len(c.fetchers) {
		(<-c.fetchers).Close()
	}
}
