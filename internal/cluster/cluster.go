// Package cluster knows the live brokers and which of them should serve what.
// Its answers are hints that keep caches warm and conflicts rare; correctness
// rests on the catalog alone.
//
// Each broker rewrites its record in the catalog at every beat, and reads the
// others'. One whose record stands still for several of the reader's own beats
// is silent. No clock is compared with another, and a reader that was frozen or
// cut off has counted no beats in the meantime.
//
// Catalog keys:
//
//	c/b/ID         a broker's record
//	c/last-broker  the last id given out
package cluster

import (
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// NodeID is a broker's number in Kafka's protocol.
type NodeID int32

// Endpoint is where clients reach one of a broker's listeners.
type Endpoint struct {
	Host string `json:"host"`
	Port int32  `json:"port"`
}

func (e Endpoint) String() string { return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))) }

// Broker is a member of the cluster.
type Broker struct {
	ID        NodeID              `json:"id"`
	Endpoint                      // of the listener that has no name
	Listeners map[string]Endpoint `json:"listeners,omitempty"`
	Rack      string              `json:"rack,omitempty"`
	HTTP      string              `json:"http,omitempty"`
	Version   string              `json:"version,omitempty"`
}

// On returns where the clients of a listener reach the broker, if it has that listener.
func (b Broker) On(listener string) (Endpoint, bool) {
	if listener == "" {
		return b.Endpoint, true
	}
	e, found := b.Listeners[listener]
	return e, found
}

// State says whether a member gets traffic, or why not.
type State string

// The states.
const (
	Live    State = "live"
	NoStore State = "cut off from the store"
	Silent  State = "silent" // dead, frozen, or cut off from the catalog
	Stopped State = "stopped"
)

// Load is what a broker says of its work.
type Load struct {
	Connections       int64 `json:"connections"`
	InBytesPerSecond  int64 `json:"inBytesPerSecond"`
	OutBytesPerSecond int64 `json:"outBytesPerSecond"`
	// TailBytes is the messages that its tables have yet to write out.
	TailBytes int64 `json:"tailBytes"`
	// UpkeepLag is the time since its last whole round of the log's upkeep.
	UpkeepLag time.Duration `json:"upkeepLag"`
}

// Member is a broker as the others see it.
type Member struct {
	Broker
	State State `json:"state"`
	Load  Load  `json:"load"`
}

// Cluster is one broker's view of the members. It is safe for concurrent use.
type Cluster struct {
	id         string
	view       atomic.Pointer[view]
	membership *membership // nil for a broker that is alone
}

// Alone returns the cluster of a broker whose catalog nobody shares.
func Alone(id string, self Broker) *Cluster {
	c := &Cluster{id: id}
	c.view.Store(newView(self, []Member{{Broker: self, State: Live}}, nil))
	return c
}

// ID returns the cluster's id.
func (c *Cluster) ID() string { return c.id }

// Shared reports whether other brokers can join.
func (c *Cluster) Shared() bool { return c.membership != nil }

// Self returns this broker.
func (c *Cluster) Self() Broker { return c.view.Load().self }

// Members returns every broker that has been heard from lately, in order of their ids.
func (c *Cluster) Members() []Member { return slices.Clone(c.view.Load().members) }

// Brokers returns those that get traffic, in order of their ids. There is always at least one.
func (c *Cluster) Brokers() []Broker { return slices.Clone(c.view.Load().routes.brokers) }

// Broker finds one of Brokers.
func (c *Cluster) Broker(id NodeID) (Broker, bool) {
	brokers := c.view.Load().routes.brokers
	if i := slices.IndexFunc(brokers, func(b Broker) bool { return b.ID == id }); i >= 0 {
		return brokers[i], true
	}
	return Broker{}, false
}

// Routes returns who should serve what, as of now.
func (c *Cluster) Routes() *Routes { return c.view.Load().routes }

// Preferred returns the broker that should serve key.
func (c *Cluster) Preferred(key string) Broker { return c.Routes().preferred(key) }

// Leads reports whether this broker should run a job of upkeep.
func (c *Cluster) Leads(job string) bool { return c.Preferred(job).ID == c.Self().ID }

// view is the cluster at one moment. It never changes.
type view struct {
	self    Broker
	members []Member
	routes  *Routes
}

// newView keeps the earlier routes, and what they have worked out, if the same brokers get traffic.
func newView(self Broker, members []Member, earlier *Routes) *view {
	brokers := routable(self, members)
	if earlier == nil || !slices.EqualFunc(brokers, earlier.brokers, Broker.equal) {
		earlier = newRoutes(brokers)
	}
	return &view{self, members, earlier}
}

// routable returns the live members. With none, any that may still answer is better than none.
func routable(self Broker, members []Member) (brokers []Broker) {
	for _, state := range []State{Live, NoStore} {
		for _, m := range members {
			if m.State == state {
				brokers = append(brokers, m.Broker)
			}
		}
		if len(brokers) > 0 {
			return brokers
		}
	}
	return []Broker{self}
}
