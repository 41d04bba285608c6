package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/data"
)

// Snapshot returns those of the wanted tables that exist, as of one catalog
// snapshot, with every message that was acknowledged before the call. It first
// writes out any tail that needs a new or wider column, or is very long.
//
// also, unless nil, reads the same catalog snapshot, and the files that it finds
// there are pinned too. It may run more than once; the last run counts.
func (t *Tables) Snapshot(ctx context.Context, wanted []Request, also func(catalog.Reader) error) (*Snapshot, error) {
	views, unpin, err := t.readyViews(ctx, wanted, also)
	if err != nil {
		return nil, err
	}
	var all []data.File
	for _, request := range wanted {
		if v := views[request.Name]; v != nil {
			v.prune(request.Filter)
			all = append(all, v.Files...)
		}
	}
	loan, paths, err := t.borrow(ctx, all, (*files.Loan).Path)
	if err != nil {
		unpin()
		return nil, fmt.Errorf("read table %s: %w", strings.Join(slices.Sorted(maps.Keys(views)), ", "), err)
	}
	snapshot := &Snapshot{Sources: map[string]*Source{}, loan: loan, unpin: unpin}
	for name, v := range views {
		snapshot.Sources[name] = v.source(paths)
	}
	return snapshot, nil
}

// readyViews returns views that can be read as they are, under a pin.
func (t *Tables) readyViews(ctx context.Context, wanted []Request, also func(catalog.Reader) error) (_ map[string]*view, unpin func(), _ error) {
	// Each round writes out a table that no earlier round did, so they end.
	writtenOut := map[tableID]bool{}
	for {
		unpin := t.Files.Pin()
		views, unready, err := t.tryViews(ctx, wanted, also, writtenOut)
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
			writtenOut[v.state.ID] = true
		}
	}
}

// tryViews returns the tables, and those of them that must be written out first.
func (t *Tables) tryViews(ctx context.Context, wanted []Request, also func(catalog.Reader) error, writtenOut map[tableID]bool) (map[string]*view, []*view, error) {
	views, err := t.viewAll(ctx, wanted, also)
	if err != nil {
		return nil, nil, err
	}
	var unready []*view
	for name, v := range views {
		switch ready, err := v.tailIsReadable(ctx); {
		case err != nil:
			return nil, nil, fmt.Errorf("read table %s: %w", name, err)
		case ready:
		case writtenOut[v.state.ID]:
			// The files have all that the query must see. Chasing what has
			// arrived since might never end.
			v.slices, v.changes = nil, nil
		default:
			unready = append(unready, v)
		}
	}
	return views, unready, nil
}

func (t *Tables) viewAll(ctx context.Context, wanted []Request, also func(catalog.Reader) error) (map[string]*view, error) {
	views := map[string]*view{}
	err := t.Catalog.View(ctx, func(r catalog.Reader) error {
		clear(views)
		for _, request := range wanted {
			name := request.Name
			switch v, err := t.view(ctx, r, request); {
			case err == nil:
				views[name] = v
			case !errors.Is(err, ErrUnknown):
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

func (t *Tables) viewOne(ctx context.Context, name string) (v *view, err error) {
	err = t.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		v, err = t.view(ctx, r, Request{Name: name})
		return err
	})
	return v, err
}
