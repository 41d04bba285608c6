package server

import (
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/httpapi"
	"github.com/penstock-io/penstock/internal/kafka"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/wire"
)

const (
	// writerDeadAfter is how long a broker may be frozen or cut off before the
	// others delete what it has not committed, and stop honouring its pins.
	writerDeadAfter = 30 * time.Second
	// topicsLife is how long another broker's change to a topic may go unnoticed.
	topicsLife = 500 * time.Millisecond
	// quotasLife is the same for a quota.
	quotasLife = time.Second
	// loadWindow is the time over which traffic is averaged.
	loadWindow = 2 * time.Second
)

// describeSelf works out where this broker's listeners are to be found.
func (s *Server) describeSelf() (self cluster.Broker, err error) {
	c := s.config
	self = cluster.Broker{ID: 1, Rack: c.Rack, Version: c.Version, Listeners: map[string]cluster.Endpoint{}}
	for _, l := range s.kafkaListeners {
		at, err := advertised(l.Advertise, l.socket.Addr(), c.shared())
		if err != nil {
			return self, err
		}
		if l.Name == "" {
			self.Endpoint = at
		} else {
			self.Listeners[l.Name] = at
		}
	}
	http, err := advertised(s.httpListener.Advertise, s.httpListener.socket.Addr(), false)
	http.Host = cmp.Or(http.Host, self.Host, net.IPv4zero.String())
	self.HTTP = http.String()
	return self, err
}

func (s *Server) join(ctx context.Context) (err error) {
	if !s.config.shared() {
		s.cluster = cluster.Alone(s.files.ClusterID(), s.self)
		return nil
	}
	s.cluster, err = cluster.Join(ctx, cluster.Config{
		ClusterID: s.files.ClusterID(), Catalog: s.catalog, Self: s.self, Logger: s.config.Logger,
		Probe: s.files.Probe, Load: s.lastLoad,
	})
	if err == nil {
		s.callOnStop(s.cluster.Close)
	}
	return err
}

// takePart starts what a serving broker does for its cluster. It is the first to stop, by handing its clients over.
func (s *Server) takePart(context.Context) error {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { periodic.Run(ctx, loadWindow, s.config.Logger, "measure the load", s.measure) })
	if s.config.shared() {
		running.Go(func() { periodic.Run(ctx, topicsLife, s.config.Logger, "read the topics", s.topics.Refresh) })
		running.Go(func() { periodic.Run(ctx, quotasLife, s.config.Logger, "read the quotas", s.quotas.Refresh) })
	}
	s.onStop(func(ctx context.Context) error {
		if s.cluster.Leave(ctx) {
			select {
			case <-time.After(kafka.HandOver):
			case <-ctx.Done():
			}
		}
		stop()
		running.Wait()
		return nil
	})
	return nil
}

// lastLoad returns the last measurement of the broker's load.
func (s *Server) lastLoad() cluster.Load { return *cmp.Or(s.load.Load(), new(cluster.Load)) }

func (s *Server) measure(context.Context) error {
	s.load.Store(new(s.monitor.Measure(time.Now())))
	return nil
}

func (s *Server) clusterInfo() wire.Cluster {
	info := wire.Cluster{ID: s.cluster.ID(), Version: s.config.Version}
	for _, m := range s.cluster.Members() {
		if m.ID == s.cluster.Self().ID {
			m.Load = s.lastLoad()
		}
		// With no host, a client uses the one at which it reached HTTP.
		m.Host = cmp.Or(m.Host, net.IPv4zero.String())
		described := httpapi.DescribeBroker(m)
		if _, routed := s.cluster.Broker(m.ID); routed {
			info.Brokers = append(info.Brokers, described)
		} else {
			info.Away = append(info.Away, described)
		}
	}
	return info
}
