package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store"
)

// restoredPrefix has a key for each file that an unfinished restore has made durable.
const restoredPrefix = "f/restored/"

var (
	// ErrRestoring means that a catalog holds only part of a backup.
	ErrRestoring = errors.New("a restore into this catalog has not finished; run `penstock restore` again to finish it")
	// ErrNotEmpty means that a restore would overwrite something.
	ErrNotEmpty = errors.New("a restore needs an empty catalog and an empty store")
)

// Restoration is a catalog and a store that are being filled from a backup.
// No broker starts on them before Finish.
//
// They become a cluster with a new id. The one that was backed up may go on,
// and give the same names to other files, so the two must never be mixed.
type Restoration struct {
	catalog   catalog.Catalog
	store     store.Store
	clusterID string
	claim     catalog.Version // of the identity, which a later restore rewrites
}

// BeginRestore claims an empty pair, or one whose restore was interrupted.
func BeginRestore(ctx context.Context, c catalog.Catalog, s store.Store) (*Restoration, error) {
	own, version, err := readIdentity(ctx, c)
	if err != nil {
		return nil, err
	}
	if !own.Restoring {
		if err := checkEmptyCatalog(ctx, c, own); err != nil {
			return nil, err
		}
		own = identity{ClusterID: newClusterID(), Restoring: true}
	}
	if err := checkEmptyStore(ctx, s, own); err != nil {
		return nil, err
	}
	r := &Restoration{catalog: c, store: s, clusterID: own.ClusterID, claim: version}
	var b catalog.Batch
	b.Put(identityKey, codec.Marshal(storeFormat, own))
	if r.claim, err = r.commit(ctx, &b); err != nil {
		return nil, err
	}
	if err := label(ctx, s, own.ClusterID); err != nil {
		return nil, err
	}
	return r, r.deleteKeys(ctx, "", func(e catalog.Entry) bool { return e.Key != identityKey && !strings.HasPrefix(e.Key, restoredPrefix) })
}

func checkEmptyCatalog(ctx context.Context, r catalog.Reader, own identity) error {
	if own.ClusterID != "" {
		return fmt.Errorf("%w, and the catalog holds cluster %s", ErrNotEmpty, own.ClusterID)
	}
	entries, err := r.Scan(ctx, catalog.Range{Limit: 1})
	if len(entries) > 0 {
		return fmt.Errorf("%w, and the catalog holds the key %q", ErrNotEmpty, entries[0].Key)
	}
	return err
}

// checkEmptyStore also passes the store that own's restore has begun to fill.
func checkEmptyStore(ctx context.Context, s store.Store, own identity) error {
	switch id, err := storedClusterID(ctx, s); {
	case err != nil || id == own.ClusterID:
		return err
	case id != "":
		return fmt.Errorf("%w, and %s holds cluster %s", ErrNotEmpty, s, id)
	}
	stored, err := listFiles(ctx, s)
	if len(stored) > 0 {
		return fmt.Errorf("%w, and %s holds %s", ErrNotEmpty, s, stored[0].Name())
	}
	return err
}

func (r *Restoration) deleteKeys(ctx context.Context, prefix string, doomed func(catalog.Entry) bool) error {
	const keysPerCommit = 1000
	var b catalog.Batch
	for e, err := range catalog.Walk(ctx, r.catalog, catalog.Prefix(prefix)) {
		if err != nil {
			return err
		}
		if doomed(e) {
			b.Delete(e.Key)
		}
		if len(b.Writes) == keysPerCommit {
			if _, err := r.commit(ctx, &b); err != nil {
				return err
			}
			b = catalog.Batch{}
		}
	}
	_, err := r.commit(ctx, &b)
	return err
}

// ClusterID returns the restored cluster's id.
func (r *Restoration) ClusterID() string { return r.clusterID }

// Resume keeps the files that an earlier attempt wrote from the origins that
// are wanted now, by name, and deletes all others. It returns those it kept.
func (r *Restoration) Resume(ctx context.Context, origins map[string]string) (kept map[string]bool, _ error) {
	stored, err := r.sizes(ctx)
	if err != nil {
		return nil, err
	}
	kept = map[string]bool{}
	err = r.deleteKeys(ctx, restoredPrefix, func(e catalog.Entry) bool {
		name := strings.TrimPrefix(e.Key, restoredPrefix)
		kept[name] = bytes.Equal(e.Value, restoredValue(origins[name], stored[name]))
		return !kept[name]
	})
	for name := range stored {
		if err == nil && !kept[name] {
			err = r.store.Delete(ctx, name)
		}
	}
	return kept, err
}

// Write stores a file. Its origin is any text that identifies its content.
func (r *Restoration) Write(ctx context.Context, name, origin string, fill func(io.Writer) error) error {
	var written digest
	if err := r.store.Put(ctx, name, func(w io.Writer) error { return fill(io.MultiWriter(w, &written)) }); err != nil {
		return fmt.Errorf("restore %s: %w", name, err)
	}
	var b catalog.Batch
	b.Put(restoredPrefix+name, restoredValue(origin, written.Size))
	_, err := r.commit(ctx, &b)
	return err
}

func restoredValue(origin string, size int64) []byte {
	return codec.Marshal(storeFormat, []any{origin, size})
}

func (r *Restoration) sizes(ctx context.Context) (map[string]int64, error) {
	stored, err := listFiles(ctx, r.store)
	sizes := make(map[string]int64, len(stored))
	for _, f := range stored {
		sizes[f.Name()] = f.Size
	}
	return sizes, err
}

// Put commits some of a backup's keys, as they must be once every writer is
// gone: nothing is pinned, no segment is open, and no dead file has come along.
func (r *Restoration) Put(ctx context.Context, entries []catalog.Entry) error {
	var b catalog.Batch
	for _, e := range entries {
		switch {
		case e.Key == identityKey:
			if err := codec.Unmarshal(e.Value, storeFormat, new(identity)); err != nil {
				return fmt.Errorf("the cluster in the backup: %w", err)
			}
		case strings.HasPrefix(e.Key, writerPrefix), strings.HasPrefix(e.Key, deadPrefix):
		case strings.HasPrefix(e.Key, livePrefix):
			e.Version = r.claim // any but Absent
			u, err := decodeUsage(e)
			if err != nil {
				return err
			}
			if u.Open = false; !u.dead() {
				b.Put(e.Key, u.encode())
			}
		default:
			b.Put(e.Key, e.Value)
		}
	}
	_, err := r.commit(ctx, &b)
	return err
}

// Finish lets brokers start, if the store has every file that the catalog
// records. What also decides joins the same commit.
func (r *Restoration) Finish(ctx context.Context, also catalog.Decide) error {
	sizes, err := r.sizes(ctx)
	if err != nil {
		return err
	}
	for u, err := range Live(ctx, r.catalog) {
		if err != nil {
			return err
		}
		if name := u.Kind.Name(u.ID); sizes[name] != u.Size {
			return fmt.Errorf("%w: %s should have %d bytes in %s, and has %d", codec.ErrDamaged, name, u.Size, r.store, sizes[name])
		}
	}
	if err := r.deleteKeys(ctx, restoredPrefix, func(catalog.Entry) bool { return true }); err != nil {
		return err
	}
	var b catalog.Batch
	if err := also(r.catalog, &b); err != nil {
		return err
	}
	b.Put(identityKey, codec.Marshal(storeFormat, identity{ClusterID: r.clusterID, Paired: true}))
	_, err = r.commit(ctx, &b)
	return err
}

func (r *Restoration) commit(ctx context.Context, b *catalog.Batch) (catalog.Version, error) {
	b.Check(identityKey, r.claim)
	version, err := r.catalog.Commit(ctx, b)
	if errors.Is(err, catalog.ErrConflict) {
		err = fmt.Errorf("a broker or another restore has taken the catalog over: %w", err)
	}
	return version, err
}
