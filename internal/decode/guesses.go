package decode

import (
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/registry"
)

const (
	// maxLikelyID is far above the ids that registries give out, and below any four bytes of text.
	maxLikelyID = 1 << 22
	// maxMisses is how many unlikely schemas may be found missing in one missWindow.
	maxMisses  = 256
	missWindow = time.Minute
)

// guesses keeps bytes that only look framed, each with another id or GUID, from
// holding a table to the pace of its registry. Likely ids are always looked up.
type guesses struct {
	mu      sync.Mutex
	since   time.Time
	missing map[registry.Key]bool
}

func isLikely(key registry.Key) bool { return 0 < key.ID && key.ID <= maxLikelyID }

func (g *guesses) spent(key registry.Key, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !isLikely(key) && len(g.missing) >= maxMisses && now.Sub(g.since) < missWindow
}

func (g *guesses) missed(key registry.Key, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Sub(g.since) >= missWindow {
		g.since, g.missing = now, map[registry.Key]bool{}
	}
	if !isLikely(key) {
		g.missing[key] = true
	}
}
