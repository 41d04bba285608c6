package seal

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/store"
)

// The functions here take the store and the catalog that lie beneath the seal.

const labelFolder = "sealed"

func labelName(id KeyID) string { return labelFolder + "/" + id.String() }

// Labels returns the keys that data in a store, or in its catalog, may be sealed with.
func Labels(ctx context.Context, s store.Store) (ids []KeyID, _ error) {
	for file, err := range s.List(ctx, labelFolder) {
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", s, err)
		}
		if id, err := hex.DecodeString(path.Base(file.Name)); err == nil && len(id) == keyIDBytes {
			ids = append(ids, KeyID(id))
		}
	}
	return ids, nil
}

// Label says in a store that the current key is in use. It comes before anything is sealed with that key.
func (k *Keys) Label(ctx context.Context, s store.Store) error {
	if k == nil {
		return nil
	}
	if err := s.Put(ctx, labelName(k.Current()), func(io.Writer) error { return nil }); err != nil {
		if ids, _ := Labels(ctx, s); !slices.Contains(ids, k.Current()) {
			return fmt.Errorf("write to %s: %w", s, err)
		}
	}
	return nil
}

// CheckStore returns an error unless the keys, which may be nil, are those
// that a store needs. The store is in use if it has a file in the given folder.
func (k *Keys) CheckStore(ctx context.Context, s store.Store, folder string) error {
	// In this order, since another process may be labelling the store and then using it.
	inUse := false
	for _, err := range s.List(ctx, folder) {
		if err != nil {
			return fmt.Errorf("read %s: %w", s, err)
		}
		inUse = true
	}
	ids, err := Labels(ctx, s)
	if err != nil {
		return err
	}
	if k != nil && inUse && len(ids) == 0 {
		return fmt.Errorf("%w: %s", ErrPlain, s)
	}
	for _, id := range ids {
		if err := k.require(id, s.String()); err != nil {
			return err
		}
	}
	return nil
}

// CheckCatalog is CheckStore for a catalog, going by its first value.
func (k *Keys) CheckCatalog(ctx context.Context, r catalog.Reader) error {
	entries, err := r.Scan(ctx, catalog.Range{Limit: 1})
	if err != nil || len(entries) == 0 {
		return err
	}
	if from, err := originOf(entries[0].Value); err == nil {
		return k.require(from.keyID(), "the catalog")
	} else if k != nil {
		return fmt.Errorf("%w: the catalog", ErrPlain)
	}
	return nil
}

func (k *Keys) require(id KeyID, place string) error {
	if k == nil {
		return fmt.Errorf("%w: %s is encrypted, with key %s; name its key file with --encryption-key-file", ErrMissingKey, place, id)
	}
	if _, found := k.find(id); !found {
		return fmt.Errorf("%w: %s has data sealed with key %s, which %s does not have (its first key is %s); use the right file, or add that key to it",
			ErrMissingKey, place, id, k.source, k.Current())
	}
	return nil
}
