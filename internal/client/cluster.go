package client

import (
	"context"
	"fmt"
	"net"

	"github.com/penstock-io/penstock/internal/wire"
)

// Cluster describes the server's cluster.
func (c *Client) Cluster(ctx context.Context) (cluster wire.Cluster, err error) {
	err = c.get(ctx, "/v1/cluster", &cluster)
	return cluster, err
}

// Brokers returns the Kafka addresses of the server's cluster.
func (c *Client) Brokers(ctx context.Context) ([]string, error) {
	cluster, err := c.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	if len(cluster.Brokers) == 0 {
		return nil, fmt.Errorf("the server at %s names no brokers", c.base)
	}
	addrs := make([]string, len(cluster.Brokers))
	for i, b := range cluster.Brokers {
		addrs[i] = b.Kafka
		// A broker that listens everywhere is reached where its HTTP port was.
		if host, port, err := net.SplitHostPort(b.Kafka); err == nil && net.ParseIP(host).IsUnspecified() {
			addrs[i] = net.JoinHostPort(c.host, port)
		}
	}
	return addrs, nil
}
