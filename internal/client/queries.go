package client

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/penstock-io/penstock/internal/wire"
)

// Queries lists those of this one broker.
func (c *Client) Queries(ctx context.Context) ([]wire.Query, error) {
	var list struct {
		Queries []wire.Query `json:"queries"`
	}
	err := c.get(ctx, "/v1/queries", &list)
	return list.Queries, err
}

// CancelQuery stops one of them.
func (c *Client) CancelQuery(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, "/v1/queries/"+url.PathEscape(id), nil, nil)
}

// Peers returns a client of each broker that may be running queries, by its id.
func (c *Client) Peers(ctx context.Context) (map[int32]*Client, error) {
	cluster, err := c.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	if len(cluster.Brokers) == 0 {
		return nil, fmt.Errorf("the server at %s names no brokers", c.base)
	} else if len(cluster.Brokers) == 1 {
		return map[int32]*Client{cluster.Brokers[0].ID: c}, nil
	}
	peers := map[int32]*Client{}
	scheme, _, _ := strings.Cut(c.base, "://")
	for _, b := range cluster.Brokers {
		host, port, _ := net.SplitHostPort(b.HTTP) // a bad address fails when it is called
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host, _, _ = net.SplitHostPort(b.Kafka)
		}
		peers[b.ID] = &Client{base: scheme + "://" + net.JoinHostPort(host, port), host: host, http: c.http}
	}
	return peers, nil
}
