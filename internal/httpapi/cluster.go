package httpapi

import (
	"net/http"

	"github.com/penstock-io/penstock/internal/cluster"
)

// ClusterInfo is the body of GET /v1/cluster.
type ClusterInfo struct {
	ID      string       `json:"id"`
	Version string       `json:"version"`
	Brokers []BrokerInfo `json:"brokers"`
	// Away are the brokers that get no traffic.
	Away []BrokerInfo `json:"away,omitempty"`
}

// BrokerInfo is a broker's addresses and load.
type BrokerInfo struct {
	ID        int32             `json:"id"`
	Kafka     string            `json:"kafka"`
	Listeners map[string]string `json:"listeners,omitempty"`
	HTTP      string            `json:"http,omitempty"`
	Rack      string            `json:"rack,omitempty"`
	Version   string            `json:"version,omitempty"`
	State     string            `json:"state,omitempty"`

	Connections       int64 `json:"connections,omitempty"`
	InBytesPerSecond  int64 `json:"inBytesPerSecond,omitempty"`
	OutBytesPerSecond int64 `json:"outBytesPerSecond,omitempty"`
	TailBytes         int64 `json:"tailBytes,omitempty"`
	UpkeepLagMs       int64 `json:"upkeepLagMs,omitempty"`
}

// DescribeBroker translates a member of the cluster.
func DescribeBroker(m cluster.Member) BrokerInfo {
	info := BrokerInfo{
		ID: int32(m.ID), Kafka: m.String(), Listeners: map[string]string{}, HTTP: m.HTTP, Rack: m.Rack, Version: m.Version, State: string(m.State),
		Connections: m.Load.Connections, InBytesPerSecond: m.Load.InBytesPerSecond, OutBytesPerSecond: m.Load.OutBytesPerSecond,
		TailBytes: m.Load.TailBytes, UpkeepLagMs: m.Load.UpkeepLag.Milliseconds(),
	}
	for name, at := range m.Listeners {
		info.Listeners[name] = at.String()
	}
	return info
}

func (a *api) cluster(w http.ResponseWriter, _ *http.Request) error {
	reply(w, http.StatusOK, a.Cluster())
	return nil
}
