package ground

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
)

// brokerPatience is several of the intervals at which a broker in a cluster renews its record.
const brokerPatience = 10 * time.Second

// Seal checks that the keys, or with nil their absence, suit a catalog and a
// store, and returns the pair through which to use them.
func Seal(ctx context.Context, keys *seal.Keys, c catalog.Catalog, s store.Store) (catalog.Catalog, store.Store, error) {
	if err := checkKeys(ctx, keys, c, s); err != nil {
		return nil, nil, err
	}
	if err := keys.Label(ctx, s); err != nil {
		return nil, nil, err
	}
	return keys.Catalog(c), keys.Store(s), nil
}

func checkKeys(ctx context.Context, keys *seal.Keys, c catalog.Catalog, s store.Store) error {
	err := keys.CheckStore(ctx, s, files.IdentityFolder)
	if err == nil {
		err = keys.CheckCatalog(ctx, c)
	}
	if errors.Is(err, seal.ErrPlain) {
		return fmt.Errorf("%w; leave out --encryption-key-file, or to encrypt the data, back it up and restore it with the key", err)
	}
	return err
}

// SurveyKeys returns what each key seals. Brokers may be running.
func SurveyKeys(ctx context.Context, keys *seal.Keys, c catalog.Catalog, s store.Store) ([]seal.Use, error) {
	rotation, err := openRotation(ctx, keys, c, s)
	if err != nil {
		return nil, err
	}
	return rotation.Survey(ctx)
}

// Reseal moves everything to the current key, and returns the others, which are then needed no more.
// It tells done of each file's size. If the catalog is not shared, the caller must hold its Lock.
func Reseal(ctx context.Context, keys *seal.Keys, c catalog.Catalog, s store.Store, done func(bytes int64)) ([]seal.KeyID, error) {
	rotation, err := openRotation(ctx, keys, c, s)
	if err != nil {
		return nil, err
	}
	var patience time.Duration
	if _, shared := c.(catalog.Shared); shared {
		patience = brokerPatience
	}
	stopped, err := files.ExpectStopped(ctx, keys.Catalog(c), patience)
	if err != nil {
		return nil, err
	}
	if err := rotation.Reseal(ctx, done); err != nil {
		return nil, err
	}
	if err := stopped.Check(ctx); err != nil {
		return nil, err
	}
	return rotation.Retire(ctx)
}

func openRotation(ctx context.Context, keys *seal.Keys, c catalog.Catalog, s store.Store) (seal.Rotation, error) {
	err := checkKeys(ctx, keys, c, s)
	if err == nil {
		// With the wrong catalog, a key would be retired while the right one still needs it.
		err = files.CheckPair(ctx, keys.Catalog(c), s)
	}
	return seal.Rotation{Keys: keys, Catalog: c, Store: s, Folders: files.Folders()}, err
}
