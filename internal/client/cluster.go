package client

import (
	"context"
	"fmt"
	"net"
)

// Cluster is the brokers as one of them sees them.
type Cluster struct {
	ID      string   `json:"id"`
	Brokers []Broker `json:"brokers"`
	Away    []Broker `json:"away"` // those that get no traffic
}

// Broker is a broker's addresses and load.
type Broker struct {
	ID        int32             `json:"id"`
	State     string            `json:"state"`
	Kafka     string            `json:"kafka"`
	Listeners map[string]string `json:"listeners,omitempty"`
	HTTP      string            `json:"http"`
	Rack      string            `json:"rack,omitempty"`
	Version   string            `json:"version"`

	Connections       int64 `json:"connections"`
	InBytesPerSecond  int64 `json:"inBytesPerSecond"`
	OutBytesPerSecond int64 `json:"outBytesPerSecond"`
	TailBytes         int64 `json:"tailBytes"`
	UpkeepLagMs       int64 `json:"upkeepLagMs"`
}

// Cluster describes the server's cluster.
func (c *Client) Cluster(ctx context.Context) (cluster Cluster, err error) {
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
