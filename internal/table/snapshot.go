package table

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

// Snapshot returns those of the named tables that exist, as of one catalog
// snapshot, with every message that was acknowledged before the call. It first
// writes out any tail that needs a new or wider column, or is very long.
//
// also, unless nil, reads the same catalog snapshot, and the files that it finds
// there are pinned too. It may run more than once; the last run counts.
func (t *Tables) Snapshot(ctx context.Context, names []string, also func(catalog.Reader) error) (*Snapshot, error) {
	views, unpin, err := t.readyViews(ctx, names, also)
	if err != nil {
		return nil, err
	}
	var all []dataFile
	for _, v := range views {
		all = append(all, v.files...)
	}
	loan, paths, err := t.borrow(ctx, all, (*files.Loan).Path)
	if err != nil {
		unpin()
		return nil, fmt.Errorf("read table %s: %w", strings.Join(names, ", "), err)
	}
	snapshot := &Snapshot{Sources: map[string]*Source{}, loan: loan, unpin: unpin}
	for name, v := range views {
		snapshot.Sources[name] = v.source(paths)
	}
	return snapshot, nil
}

// Settle writes out what Snapshot would, and reads none of the table's files.
func (t *Tables) Settle(ctx context.Context, name string) error {
	_, unpin, err := t.readyViews(ctx, []string{name}, nil)
	if err == nil {
		unpin()
	}
	return err
}

// readyViews returns views that can be read as they are, under a pin.
func (t *Tables) readyViews(ctx context.Context, names []string, also func(catalog.Reader) error) (_ map[string]*view, unpin func(), _ error) {
	// Each round writes out a table that no earlier round did, so they end.
	writtenOut := map[tableID]bool{}
	for {
		unpin := t.Files.Pin()
		views, unready, err := t.tryViews(ctx, names, also, writtenOut)
		if err == nil && len(unready) == 0 {
			return views, unpin, nil
		}
		unpin()
		if err != nil {
			return nil, nil, err
		}
		for _, v := range unready {
			if err := v.writeOut(ctx); err != nil {
				return nil, nil, err
			}
			writtenOut[v.id] = true
		}
	}
}

// tryViews returns the tables, and those of them that must be written out first.
func (t *Tables) tryViews(ctx context.Context, names []string, also func(catalog.Reader) error, writtenOut map[tableID]bool) (map[string]*view, []*view, error) {
	views, err := t.viewAll(ctx, names, also)
	if err != nil {
		return nil, nil, err
	}
	var unready []*view
	for name, v := range views {
		switch ready, err := v.tailIsReadable(ctx); {
		case err != nil:
			return nil, nil, fmt.Errorf("read table %s: %w", name, err)
		case ready:
		case writtenOut[v.id]:
			// The files have all that the query must see. Chasing what has
			// arrived since might never end.
			v.slices = nil
		default:
			unready = append(unready, v)
		}
	}
	return views, unready, nil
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
