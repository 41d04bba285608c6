package topic

import (
	"context"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
)

// cache is every topic as of one generation. Once published it never changes.
type cache struct {
	generation   generation
	byName, byID []*Topic // each sorted by that field
}

func compareName(t *Topic, name string) int { return strings.Compare(t.Name, name) }

func compareID(t *Topic, id ID) int { return t.ID.Compare(id) }

func (c *cache) withName(name string) *Topic { return find(c.byName, name, compareName) }

func (c *cache) withID(id ID) *Topic { return find(c.byID, id, compareID) }

// caughtUp returns the cache that matches a snapshot. It decodes only the
// topics that have changed, if the journal still knows which they are.
func (c *cache) caughtUp(ctx context.Context, snapshot catalog.Reader) (*cache, error) {
	now, _, err := readGeneration(ctx, snapshot)
	switch {
	case err != nil:
		return nil, err
	case now == c.generation:
		return c, nil
	case now < c.generation || now > c.generation+journalLength:
		return loadCache(ctx, snapshot, now)
	}
	touched, err := touchedSince(ctx, snapshot, c.generation)
	if err != nil {
		return nil, err
	}
	next := &cache{now, slices.Clone(c.byName), slices.Clone(c.byID)}
	return next, next.reread(ctx, snapshot, touched)
}

func loadCache(ctx context.Context, snapshot catalog.Reader, now generation) (*cache, error) {
	byName, err := ReadAll(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	byID := slices.SortedFunc(slices.Values(byName), func(a, b *Topic) int { return compareID(a, b.ID) })
	return &cache{now, byName, byID}, nil
}

// reread replaces some topics in a cache that is not yet published. All of
// them leave before any returns, since a name may have passed between two.
func (c *cache) reread(ctx context.Context, snapshot catalog.Reader, ids []ID) error {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = Key(id)
		if old := c.withID(id); old != nil {
			c.byName = remove(c.byName, old.Name, compareName)
			c.byID = remove(c.byID, id, compareID)
		}
	}
	slices.Sort(keys)
	entries, err := snapshot.Get(ctx, slices.Compact(keys)...)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !e.Exists() {
			continue
		}
		t, err := decode(e)
		if err != nil {
			return err
		}
		c.byName = insert(c.byName, t, t.Name, compareName)
		c.byID = insert(c.byID, t, t.ID, compareID)
	}
	return nil
}

func find[K any](sorted []*Topic, key K, compare func(*Topic, K) int) *Topic {
	if i, found := slices.BinarySearchFunc(sorted, key, compare); found {
		return sorted[i]
	}
	return nil
}

func insert[K any](sorted []*Topic, t *Topic, key K, compare func(*Topic, K) int) []*Topic {
	i, _ := slices.BinarySearchFunc(sorted, key, compare)
	return slices.Insert(sorted, i, t)
}

// remove drops the topic with a key, which must be there.
func remove[K any](sorted []*Topic, key K, compare func(*Topic, K) int) []*Topic {
	i, _ := slices.BinarySearchFunc(sorted, key, compare)
	return slices.Delete(sorted, i, i+1)
}
