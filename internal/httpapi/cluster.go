package httpapi

import (
	"net/http"

	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/wire"
)

// DescribeBroker translates a member of the cluster.
func DescribeBroker(m cluster.Member) wire.Broker {
	info := wire.Broker{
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
