package files

import (
	"context"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
)

// roll is what the catalog knows of the writers.
type roll struct {
	cluster identity
	last    WriterID
	writers map[WriterID]writerRecord
}

func readRoll(ctx context.Context, r catalog.Reader) (all roll, err error) {
	all.writers = map[WriterID]writerRecord{}
	for e, err := range catalog.Walk(ctx, r, catalog.Prefix(writerPrefix)) {
		if err != nil {
			return all, err
		}
		w, err := decodeWriter(e)
		if err != nil {
			return all, err
		}
		all.writers[w.id] = w
	}
	if all.last, _, err = readLastWriter(ctx, r); err == nil {
		all.cluster, _, err = readIdentity(ctx, r)
	}
	return all, err
}

// callRoll reads the roll, and suspects a catalog that has lost what this broker wrote or saw there.
func (m *Manager) callRoll(ctx context.Context) (now roll, err error) {
	self, earlier := m.record(), m.lastRoll.Load()
	err = m.catalog.View(ctx, func(r catalog.Reader) error {
		now, err = readRoll(ctx, r)
		return err
	})
	switch {
	case err != nil:
		return now, err
	case now.cluster.ClusterID != m.clusterID:
		return now, fmt.Errorf("%w: the catalog has been emptied or replaced, and is no longer cluster %s's; stop this broker", ErrMismatch, m.clusterID)
	case !self.gone() && now.predates(self.markID()):
		m.suspect("it lacks commits that this broker made")
	case earlier != nil && now.precedes(*earlier):
		m.suspect("it lacks commits that this broker has seen")
	}
	m.lastRoll.Store(&now)
	return now, nil
}

// predates reports whether the roll, read after the file was listed, lacks a commit that preceded the file.
func (r roll) predates(file ID) bool {
	w, known := r.writers[file.Writer]
	return file.Writer > r.last || known && file.turn() > w.Turn
}

// precedes reports whether r lacks something that had happened by the other roll.
func (r roll) precedes(other roll) bool {
	for id, w := range r.writers {
		if later := other.writers[id]; id <= other.last && (w.Turn < later.Turn || later.gone() && !w.gone()) {
			return true
		}
	}
	return r.last < other.last
}
