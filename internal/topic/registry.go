package topic

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Options are a broker's choices for new topics.
type Options struct {
	DefaultPartitions int32          // zero means 1
	TablePattern      *regexp.Regexp // a matching name gets table.format=json, unless it sets that config itself
}

// Registry finds and changes topics. It is safe for concurrent use.
type Registry struct {
	catalog catalog.Catalog
	options Options

	refreshing sync.Mutex // held to replace the cache, but not to read it
	cache      atomic.Pointer[cache]

	changing  sync.Mutex // also spares one broker's changes from conflicting with each other
	observers []Observer
}

// Open reads the topics in a catalog.
func Open(ctx context.Context, c catalog.Catalog, options Options) (*Registry, error) {
	options.DefaultPartitions = cmp.Or(options.DefaultPartitions, 1)
	if err := checkPartitions(options.DefaultPartitions); err != nil {
		return nil, fmt.Errorf("default partitions: %w", err)
	}
	r := &Registry{catalog: c, options: options}
	r.cache.Store(&cache{})
	if err := r.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("read the topics: %w", err)
	}
	return r, nil
}

// DefaultPartitions is the partition count of a topic that names none.
func (r *Registry) DefaultPartitions() int32 { return r.options.DefaultPartitions }

// Get returns a topic from the cache, or else from the catalog, or ErrUnknown.
func (r *Registry) Get(ctx context.Context, name string) (*Topic, error) {
	if t := r.cache.Load().withName(name); t != nil {
		return t, nil
	}
	if err := r.Refresh(ctx); err != nil {
		return nil, err
	}
	if t := r.cache.Load().withName(name); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%w %.*q", ErrUnknown, maxNameBytes, name)
}

// GetByID is Get for an id.
func (r *Registry) GetByID(ctx context.Context, id ID) (*Topic, error) {
	if t := r.cache.Load().withID(id); t != nil {
		return t, nil
	}
	if err := r.Refresh(ctx); err != nil {
		return nil, err
	}
	if t := r.cache.Load().withID(id); t != nil {
		return t, nil
	}
	return nil, unknownID(id)
}

// All returns the topics in the cache, sorted by name.
func (r *Registry) All() []*Topic { return slices.Clone(r.cache.Load().byName) }

// Refresh brings into the cache every change committed before the call. When
// there is none, it costs one read of one key.
func (r *Registry) Refresh(ctx context.Context) error {
	now, _, err := readGeneration(ctx, r.catalog)
	if err != nil || now == r.cache.Load().generation {
		return err
	}
	r.refreshing.Lock()
	defer r.refreshing.Unlock()
	return r.catalog.View(ctx, func(snapshot catalog.Reader) error {
		next, err := r.cache.Load().caughtUp(ctx, snapshot)
		if err == nil {
			r.cache.Store(next)
		}
		return err
	})
}
