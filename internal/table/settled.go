package table

import "sync"

// settledMark remembers how far a table's tail is known to need no change to
// its schema, so that each message is checked once and not by every query.
type settledMark struct {
	mu      sync.Mutex
	id      tableID
	version int
	upTo    offsets
}

func (m *settledMark) get(c Contents) offsets {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.id != c.state.ID || m.version != c.Schema.Version {
		return nil
	}
	return m.upTo
}

func (m *settledMark) advance(c Contents, upTo offsets) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.id != c.state.ID || m.version != c.Schema.Version || upTo.reach(m.upTo) {
		m.id, m.version, m.upTo = c.state.ID, c.Schema.Version, upTo
	}
}
