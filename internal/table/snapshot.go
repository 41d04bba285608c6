package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Snapshot returns those of the named tables that exist, as of one catalog
// snapshot, with every message that was acknowledged before the call. It first
// writes out any tail that needs a new or wider column, or is very long.
//
// also, unless nil, reads the same catalog snapshot, and the files that it finds
// there are pinned too. It may run more than once; the last run counts.
func (t *Tables) Snapshot(ctx context.Context, names []string, also func(catalog.Reader) error) (*Snapshot, error) {
	// Each round writes out a table that no earlier round did, so they end.
	writtenOut := map[tableID]bool{}
	for {
		unpin := t.Files.Pin()
		sources, unready, err := t.trySnapshot(ctx, names, also, writtenOut)
		if err == nil && len(unready) == 0 {
			return &Snapshot{Sources: sources, unpin: unpin}, nil
		}
		unpin()
		if err != nil {
			return nil, err
		}
		for _, v := range unready {
			if err := v.writeOut(ctx); err != nil {
				return nil, err
			}
			writtenOut[v.id] = true
		}
	}
}

// trySnapshot returns the tables that can be read as they are, and those that
// must be written out first.
func (t *Tables) trySnapshot(ctx context.Context, names []string, also func(catalog.Reader) error, writtenOut map[tableID]bool) (map[string]*Source, []*view, error) {
	views, err := t.viewAll(ctx, names, also)
	if err != nil {
		return nil, nil, err
	}
	sources := map[string]*Source{}
	var unready []*view
	for name, v := range views {
		ready, err := v.tailIsReadable(ctx)
		switch {
		case err != nil:
		case ready:
			sources[name], err = v.source(ctx, v.slices)
		case writtenOut[v.id]:
			// The files have all that the query must see. Chasing what has
			// arrived since might never end.
			sources[name], err = v.source(ctx, nil)
		default:
			unready = append(unready, v)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("read table %s: %w", name, err)
		}
	}
	return sources, unready, nil
}

func (t *Tables) viewAll(ctx context.Context, names []string, also func(catalog.Reader) error) (map[string]*view, error) {
	views := map[string]*view{}
	err := t.Catalog.View(ctx, func(r catalog.Reader) error {
		clear(views)
		for _, name := range names {
			switch v, err := t.view(ctx, r, name); {
			case err == nil:
				views[name] = v
			case !errors.Is(err, errNoTable):
				return fmt.Errorf("read table %s: %w", name, err)
			}
		}
		if also == nil {
			return nil
		}
		return also(r)
	})
	return views, err
}
