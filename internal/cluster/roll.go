package cluster

import (
	"context"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	format codec.Format = 1

	brokerPrefix  = "c/b/"
	lastBrokerKey = "c/last-broker"

	// silentBeats is how many beats a record may stand still, a broker go
	// without the catalog, or a probe of the store go unanswered.
	silentBeats = 5
	// forgetBeats is how long a silent or stopped broker's id is kept for its return.
	forgetBeats = 1200
)

// record is what a broker writes at each beat.
type record struct {
	Member
	// Run tells a broker's own record from one that another process has taken over.
	Run string `json:"run"`

	version catalog.Version
}

func brokerKey(id NodeID) string { return fmt.Sprintf("%s%08x", brokerPrefix, uint32(id)) }

func readRecords(ctx context.Context, r catalog.Reader) ([]record, error) {
	entries, err := r.Scan(ctx, catalog.Prefix(brokerPrefix))
	records := make([]record, len(entries))
	for i, e := range entries {
		if err := codec.Unmarshal(e.Value, format, &records[i]); err != nil {
			return nil, fmt.Errorf("catalog key %s: %w", e.Key, err)
		}
		records[i].version = e.Version
	}
	return records, err
}

// nextID adds to b the taking of an id that no broker has had.
func nextID(ctx context.Context, r catalog.Reader, b *catalog.Batch) (NodeID, error) {
	var last NodeID
	e, err := catalog.GetOne(ctx, r, lastBrokerKey)
	if err == nil && e.Exists() {
		err = codec.Unmarshal(e.Value, format, &last)
	}
	b.Check(lastBrokerKey, e.Version)
	b.Put(lastBrokerKey, codec.Marshal(format, last+1))
	return last + 1, err
}

// roll is the records as last read, and for how many readings each has stood still.
type roll []rollEntry

type rollEntry struct {
	record
	still int
}

// next returns the roll after another reading.
func (old roll) next(records []record) roll {
	earlier := map[NodeID]rollEntry{}
	for _, e := range old {
		earlier[e.ID] = e
	}
	next := make(roll, len(records))
	for i, r := range records {
		next[i].record = r
		if e := earlier[r.ID]; e.version == r.version {
			next[i].still = e.still + 1
		}
	}
	return next
}

// members judges each record. A broker knows its own state better than its record does.
func (old roll) members(self Member) []Member {
	members := make([]Member, len(old))
	for i, e := range old {
		switch members[i] = e.Member; {
		case e.ID == self.ID:
			members[i] = self
		case e.still >= silentBeats && e.State != Stopped:
			members[i].State, members[i].Load = Silent, Load{}
		}
	}
	return members
}
