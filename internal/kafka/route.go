package kafka

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/topic"
)

// Any broker can serve any partition, but a running client looks for a better
// one only after an error. So a connection that keeps coming to the wrong
// broker is refused for a moment, and then served again in case it will not move.
const (
	// nudgeGrace lets the other brokers see a change first, since the client may ask any of them.
	nudgeGrace     = 750 * time.Millisecond
	nudgeWindow    = 500 * time.Millisecond
	nudgeTolerance = 10 * time.Second

	// HandOver is how long a broker that has left the cluster should go on serving, for its clients to move.
	HandOver = nudgeGrace + nudgeWindow
)

var errNudged = refusef(kerr.NotLeaderForPartition, "another broker is now preferred for this partition")

// nudger decides when one connection's misdirected requests are refused.
type nudger struct {
	routes     *cluster.Routes
	due, until time.Time
}

// refuses is called for each partition that the routes give to another broker.
func (n *nudger) refuses(routes *cluster.Routes, now time.Time) bool {
	switch {
	case n.routes != routes:
		*n = nudger{routes: routes, due: now.Add(nudgeGrace)}
	case !now.Before(n.due):
		n.until, n.due = now.Add(nudgeWindow), now.Add(nudgeWindow+nudgeTolerance)
	}
	return now.Before(n.until)
}

// rackOf finds the rack in a client id such as "billing,rack=eu-west-1a".
func rackOf(clientID string) string {
	for part := range strings.FieldsFuncSeq(clientID, func(r rune) bool { return r == ',' || r == ';' || r == ' ' }) {
		if rack, found := strings.CutPrefix(part, "rack="); found {
			return rack
		}
	}
	return ""
}

// router answers, for one request, where its partitions belong.
type router struct {
	routes *cluster.Routes
	self   cluster.Broker
	client *client
}

func (s *Server) routerOf(c *client) router { return router{s.Cluster.Routes(), s.Cluster.Self(), c} }

// leader returns the broker that a client in a rack should use for a partition.
func (r router) leader(t *topic.Topic, index int32, rack string) cluster.NodeID {
	if r.routes.Only(r.self.ID) {
		return r.self.ID
	}
	if leaders := r.routes.Leaders(t.ID, t.Partitions, cluster.Audience{Listener: r.client.Listener, Rack: rack}); leaders != nil {
		return leaders[index]
	}
	return r.self.ID // the only one that is known to have this listener
}

// nudges reports whether the request should be refused for a partition.
func (r router) nudges(t *topic.Topic, index int32) bool {
	return r.leader(t, index, r.client.Rack) != r.self.ID && r.client.nudger.refuses(r.routes, time.Now())
}

// redirectError sends a consumer to a broker in its own rack (KIP-392).
type redirectError cluster.NodeID

func (redirectError) Error() string { return "a broker in the consumer's rack is preferred" }

// fetchFrom returns why a consumer that names a rack in its Fetch should not be served a partition here.
func (r router) fetchFrom(t *topic.Topic, index int32, rack string) error {
	if rack != "" {
		switch near := r.leader(t, index, rack); {
		case near == r.self.ID:
			return nil
		case r.leader(t, index, r.client.Rack) == r.self.ID && r.routes.HasRack(rack):
			return redirectError(near)
		}
	}
	if r.nudges(t, index) {
		return errNudged
	}
	return nil
}

// reachable is a broker and where a request's client should reach it.
type reachable struct {
	id   int32
	rack *string
	cluster.Endpoint
}

// reach finds a broker on the client's listener. One that listens everywhere
// and advertises nothing is where the client has already found it.
func (r router) reach(b cluster.Broker) (_ reachable, found bool) {
	at, found := b.On(r.client.Listener)
	if at.Host == "" {
		at.Host = r.client.localHost
	}
	return reachable{int32(b.ID), nullIfEmpty(b.Rack), at}, found
}

// brokers returns those that the client can use, and one of them for its
// admin requests. Any will do, so it is this one if it can be.
func (r router) brokers() (brokers []reachable, controller int32) {
	for _, b := range r.routes.Brokers() {
		if at, found := r.reach(b); found {
			if brokers = append(brokers, at); len(brokers) == 1 || b.ID == r.self.ID {
				controller = at.id
			}
		}
	}
	if len(brokers) == 0 {
		at, _ := r.reach(r.self)
		return []reachable{at}, at.id
	}
	return brokers, controller
}
