package seal

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/penstock-io/penstock/internal/catalog"
)

const (
	catalogPurpose = "catalog"
	// maxRecalledKeys bounds the derived keys that are remembered. Each run of a broker adds one.
	maxRecalledKeys = 4096
)

// Catalog returns a catalog that keeps its values sealed in another, and is a
// catalog.Shared if that one is. With no keys it returns the other.
func (k *Keys) Catalog(inner catalog.Catalog) catalog.Catalog {
	if k == nil {
		return inner
	}
	sealed := &sealedCatalog{openingReader{inner, newValues(k)}, inner}
	if shared, is := inner.(catalog.Shared); is {
		return &sharedCatalog{sealed, shared}
	}
	return sealed
}

// values seals and opens catalog values.
type values struct {
	keys *Keys
	own  *derived

	mu       sync.Mutex
	recalled map[origin]*derived
}

func newValues(k *Keys) *values {
	return &values{keys: k, own: k.fresh(catalogPurpose), recalled: map[origin]*derived{}}
}

// sealBatch leaves b as it is, since its owner may commit it again.
func (v *values) sealBatch(b *catalog.Batch) *catalog.Batch {
	size := 0
	for _, w := range b.Writes {
		size += len(w.Value) + overheadBytes
	}
	room, writes := make([]byte, size), slices.Clone(b.Writes)
	var n nonce
	var key []byte
	for i, w := range writes {
		if w.Delete {
			continue
		}
		v.own.putHeader(room, v.own.writes.Add(1))
		n.set(room, 0)
		key = append(key[:0], w.Key...)
		sealed := v.own.aead.Seal(room[:headerBytes], n[:], w.Value, key)
		writes[i].Value, room = slices.Clip(sealed), room[len(sealed):]
	}
	return &catalog.Batch{Checks: b.Checks, Writes: writes}
}

// openAll passes on what a read returned, with its values opened.
func (v *values) openAll(entries []catalog.Entry, err error) ([]catalog.Entry, error) {
	if err != nil {
		return nil, err
	}
	var n nonce
	var key []byte
	for i, e := range entries {
		if !e.Exists() {
			continue
		}
		key = append(key[:0], e.Key...)
		if entries[i].Value, err = v.open(key, e.Value, &n); err != nil {
			return nil, fmt.Errorf("catalog key %q: %w", e.Key, err)
		}
	}
	return entries, nil
}

func (v *values) open(key, sealed []byte, n *nonce) ([]byte, error) {
	d, err := v.keyOf(sealed)
	if err != nil {
		return nil, err
	}
	n.set(sealed, 0)
	value, err := d.aead.Open(nil, n[:], sealed[headerBytes:], key)
	if err != nil {
		return nil, errForged
	}
	return value, nil
}

func (v *values) keyOf(sealed []byte) (*derived, error) {
	from, err := originOf(sealed)
	if err != nil || from == v.own.origin {
		return v.own, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if d := v.recalled[from]; d != nil {
		return d, nil
	}
	d, err := v.keys.recall(from, catalogPurpose)
	if err != nil {
		return nil, err
	}
	if len(v.recalled) == maxRecalledKeys {
		clear(v.recalled)
	}
	v.recalled[from] = d
	return d, nil
}

type openingReader struct {
	from   catalog.Reader
	values *values
}

func (r openingReader) Get(ctx context.Context, keys ...string) ([]catalog.Entry, error) {
	return r.values.openAll(r.from.Get(ctx, keys...))
}

func (r openingReader) Scan(ctx context.Context, keys catalog.Range) ([]catalog.Entry, error) {
	return r.values.openAll(r.from.Scan(ctx, keys))
}

type sealedCatalog struct {
	openingReader
	inner catalog.Catalog
}

func (c *sealedCatalog) View(ctx context.Context, read func(catalog.Reader) error) error {
	return c.inner.View(ctx, func(r catalog.Reader) error { return read(openingReader{r, c.values}) })
}

func (c *sealedCatalog) Commit(ctx context.Context, b *catalog.Batch) (catalog.Version, error) {
	return c.inner.Commit(ctx, c.values.sealBatch(b))
}

func (c *sealedCatalog) CommitLocked(ctx context.Context, lock []string, decide catalog.Decide) (catalog.Version, error) {
	return c.inner.CommitLocked(ctx, lock, func(r catalog.Reader, b *catalog.Batch) error {
		var plain catalog.Batch
		if err := decide(openingReader{r, c.values}, &plain); err != nil {
			return err
		}
		*b = *c.values.sealBatch(&plain)
		return nil
	})
}

func (c *sealedCatalog) Close() error { return c.inner.Close() }

// sharedCatalog passes notices as they are. They are never stored, and say no more than keys do.
type sharedCatalog struct {
	*sealedCatalog
	shared catalog.Shared
}

func (c *sharedCatalog) Announce(notice []byte) { c.shared.Announce(notice) }

func (c *sharedCatalog) Listen(handle func([]byte)) (stop func()) { return c.shared.Listen(handle) }
