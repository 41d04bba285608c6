// Package cluster knows the live brokers and which of them should serve what.
// Its answers are hints that keep caches warm and conflicts rare; correctness
// rests on the catalog alone.
package cluster

// NodeID is a broker's number in Kafka's protocol.
type NodeID int32

// Broker is a member of the cluster and the address that clients reach it at.
type Broker struct {
	ID   NodeID
	Host string
	Port int32
	Rack string
}

// Cluster is one broker's view of the members.
type Cluster struct {
	id   string
	self Broker
}

// Alone returns the cluster of a broker whose catalog nobody shares.
func Alone(id string, self Broker) *Cluster { return &Cluster{id: id, self: self} }

// ID returns the cluster's id.
func (c *Cluster) ID() string { return c.id }

// Self returns this broker.
func (c *Cluster) Self() Broker { return c.self }

// Brokers returns the live brokers in order of their ids.
func (c *Cluster) Brokers() []Broker { return []Broker{c.self} }

// Broker finds a live broker.
func (c *Cluster) Broker(id NodeID) (Broker, bool) { return c.self, id == c.self.ID }

// Preferred returns the broker that should serve key.
func (c *Cluster) Preferred(string) Broker { return c.self }

// Leads reports whether this broker should run a job of upkeep.
func (c *Cluster) Leads(job string) bool { return c.Preferred(job).ID == c.self.ID }
