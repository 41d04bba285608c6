package cluster

import (
	"hash/fnv"
	"maps"
	"slices"
	"sync"
)

// maxAssignments bounds the assignments that routes remember.
const maxAssignments = 100_000

// Audience is a kind of client: the listener that it uses, and the rack that it names, if any.
type Audience struct{ Listener, Rack string }

// Routes says which of a fixed set of brokers should serve what. All brokers
// that see the same set work out the same answers, by rendezvous hashing on
// their addresses, so a broker that comes or goes moves little but its own share.
type Routes struct {
	brokers []Broker
	seeds   []uint64 // one for each of brokers

	mu          sync.RWMutex
	assignments map[assignmentKey][]NodeID
}

type assignmentKey struct {
	topic      [16]byte
	partitions int32
	Audience
}

func newRoutes(brokers []Broker) *Routes {
	r := &Routes{brokers: brokers, assignments: map[assignmentKey][]NodeID{}}
	for _, b := range brokers {
		r.seeds = append(r.seeds, hash([]byte(b.String())))
	}
	return r
}

func (b Broker) equal(other Broker) bool {
	return b.ID == other.ID && b.Endpoint == other.Endpoint && b.Rack == other.Rack && maps.Equal(b.Listeners, other.Listeners)
}

// Brokers returns those that get traffic. The result is shared, and must not be changed.
func (r *Routes) Brokers() []Broker { return r.brokers }

// Only reports whether all traffic goes to one broker.
func (r *Routes) Only(id NodeID) bool { return len(r.brokers) == 1 && r.brokers[0].ID == id }

// HasRack reports whether any broker is in a rack.
func (r *Routes) HasRack(rack string) bool {
	return slices.ContainsFunc(r.brokers, func(b Broker) bool { return b.Rack == rack })
}

// Racks returns the racks that have a broker with a listener, in order.
func (r *Routes) Racks(listener string) (racks []string) {
	for _, i := range r.serving(Audience{Listener: listener}) {
		if rack := r.brokers[i].Rack; rack != "" {
			racks = append(racks, rack)
		}
	}
	slices.Sort(racks)
	return slices.Compact(racks)
}

// Leaders returns the broker for each of a topic's partitions, or nil if none
// has the audience's listener. The result is shared, and must not be changed.
func (r *Routes) Leaders(topic [16]byte, partitions int32, to Audience) []NodeID {
	if to.Rack != "" && !r.HasRack(to.Rack) {
		to.Rack = ""
	}
	key := assignmentKey{topic, partitions, to}
	r.mu.RLock()
	leaders, found := r.assignments[key]
	r.mu.RUnlock()
	if found {
		return leaders
	}
	leaders = r.assign(hash(topic[:]), int(partitions), r.serving(to))
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.assignments) >= maxAssignments {
		clear(r.assignments)
	}
	r.assignments[key] = leaders
	return leaders
}

// serving returns the positions of the brokers with the audience's listener: those in its rack, if there are any.
func (r *Routes) serving(to Audience) []int {
	var anywhere, near []int
	for i, b := range r.brokers {
		if _, listens := b.On(to.Listener); listens {
			anywhere = append(anywhere, i)
			if to.Rack != "" && b.Rack == to.Rack {
				near = append(near, i)
			}
		}
	}
	if len(near) > 0 {
		return near
	}
	return anywhere
}

// assign gives each partition to the broker that wants it most and is not yet full.
// Hashing alone would often leave a broker with none of a small topic.
func (r *Routes) assign(topic uint64, partitions int, open []int) []NodeID {
	if len(open) == 0 {
		return nil
	}
	share, extras := partitions/len(open), partitions%len(open)
	leaders, taken := make([]NodeID, partitions), make([]int, len(r.brokers))
	for p := range leaders {
		open = slices.DeleteFunc(open, func(i int) bool { return taken[i] > share || taken[i] == share && extras == 0 })
		best := r.keenest(mix(topic+uint64(p)), open)
		if taken[best]++; taken[best] > share {
			extras--
		}
		leaders[p] = r.brokers[best].ID
	}
	return leaders
}

func (r *Routes) preferred(key string) Broker {
	if len(r.brokers) == 1 {
		return r.brokers[0]
	}
	return r.brokers[r.keenest(hash([]byte(key)), r.serving(Audience{}))]
}

func (r *Routes) keenest(key uint64, candidates []int) int {
	best := candidates[0]
	for _, i := range candidates[1:] {
		if mix(key^r.seeds[i]) > mix(key^r.seeds[best]) {
			best = i
		}
	}
	return best
}

// hash and mix must never change: brokers of two releases have to agree.
func hash(data []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(data) // it never fails
	return mix(h.Sum64())
}

// mix is the SplitMix64 finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
