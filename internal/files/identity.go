package files

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	identityKey = "f/identity"
	// IdentityFolder has the store's identity, an empty file named ID.format-N: a name cannot be half written.
	IdentityFolder = "cluster"

	// storeFormat covers the store's layout and its segments. Index blocks and
	// catalog values also carry versions of their own.
	storeFormat codec.Format = 1
)

// ErrMismatch means that the catalog and the store are not a pair.
var ErrMismatch = errors.New("the catalog and the store do not belong together")

type identity struct {
	ClusterID string `json:"clusterId"`
	// Paired is set once the store is known to carry the id.
	Paired bool `json:"paired"`
	// Restoring is set until a restore has put everything in place.
	Restoring bool `json:"restoring,omitempty"`
}

// identify returns the cluster's id, and gives one to a new pair. Brokers may
// race through it, and a crash may interrupt it at any point.
func identify(ctx context.Context, c catalog.Catalog, s store.Store) (string, error) {
	var own identity
	var stored string
	_, err := catalog.Update(ctx, c, []string{identityKey}, func(r catalog.Reader, b *catalog.Batch) (err error) {
		var version catalog.Version
		if own, version, err = readIdentity(ctx, r); err != nil {
			return err
		}
		if stored, err = storedClusterID(ctx, s); err != nil {
			return err
		}
		b.Check(identityKey, version)
		if version == catalog.Absent && stored == "" {
			own.ClusterID = newClusterID()
			b.Put(identityKey, codec.Marshal(storeFormat, own))
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case own.Restoring:
		return "", ErrRestoring
	case own.ClusterID == "":
		return "", fmt.Errorf("%w: %s holds cluster %s, but the catalog is empty; use that cluster's catalog", ErrMismatch, s, stored)
	case stored == "" && own.Paired:
		return "", fmt.Errorf("%w: the catalog is cluster %s's, but %s is empty; is it the right place, and mounted?", ErrMismatch, own.ClusterID, s)
	case stored != "" && stored != own.ClusterID:
		return "", fmt.Errorf("%w: the catalog is cluster %s's, and %s is cluster %s's", ErrMismatch, own.ClusterID, s, stored)
	case own.Paired:
		return own.ClusterID, nil
	}
	return own.ClusterID, pair(ctx, c, s, own.ClusterID)
}

// CheckPair returns an error unless the catalog and the store are one cluster's. It writes nothing.
func CheckPair(ctx context.Context, r catalog.Reader, s store.Store) error {
	own, _, err := readIdentity(ctx, r)
	if err != nil {
		return err
	}
	stored, err := storedClusterID(ctx, s)
	switch {
	case err != nil:
		return err
	case own.Restoring:
		return ErrRestoring
	case stored == "":
		return fmt.Errorf("%w: %s holds no cluster", ErrMismatch, s)
	case stored != own.ClusterID:
		return fmt.Errorf("%w: %s holds cluster %s, and the catalog does not", ErrMismatch, s, stored)
	}
	return nil
}

// Unused reports whether a catalog and a store are both no cluster's yet.
func Unused(ctx context.Context, r catalog.Reader, s store.Store) (bool, error) {
	if own, _, err := readIdentity(ctx, r); err != nil || own.Paired || own.Restoring {
		return false, err
	}
	return StoreUnused(ctx, s)
}

// StoreUnused is Unused for a store alone.
func StoreUnused(ctx context.Context, s store.Store) (bool, error) {
	stored, err := storedClusterID(ctx, s)
	return stored == "", err
}

func pair(ctx context.Context, c catalog.Catalog, s store.Store, clusterID string) error {
	if err := label(ctx, s, clusterID); err != nil {
		return err
	}
	var b catalog.Batch
	b.Put(identityKey, codec.Marshal(storeFormat, identity{ClusterID: clusterID, Paired: true}))
	_, err := c.Commit(ctx, &b)
	return err
}

// label gives a store its identity, unless it has that one already.
func label(ctx context.Context, s store.Store, clusterID string) error {
	if err := putEmpty(ctx, s, labelName(clusterID)); err != nil {
		if stored, _ := storedClusterID(ctx, s); stored != clusterID {
			return fmt.Errorf("write to %s: %w", s, err)
		}
	}
	return nil
}

func labelName(clusterID string) string {
	return fmt.Sprintf("%s/%s.format-%d", IdentityFolder, clusterID, storeFormat)
}

func putEmpty(ctx context.Context, s store.Store, name string) error {
	return s.Put(ctx, name, func(io.Writer) error { return nil })
}

func readIdentity(ctx context.Context, r catalog.Reader) (own identity, _ catalog.Version, _ error) {
	e, err := catalog.GetOne(ctx, r, identityKey)
	if err != nil || !e.Exists() {
		return own, catalog.Absent, err
	}
	if err := codec.Unmarshal(e.Value, storeFormat, &own); err != nil {
		return own, catalog.Absent, fmt.Errorf("open the catalog: %w", err)
	}
	return own, e.Version, nil
}

func storedClusterID(ctx context.Context, s store.Store) (id string, _ error) {
	for file, err := range s.List(ctx, IdentityFolder) {
		if err != nil {
			return "", fmt.Errorf("read %s: %w", s, err)
		}
		name, extension := path.Base(file.Name), path.Ext(file.Name)
		var format codec.Format
		if _, err := fmt.Sscanf(extension, ".format-%d", &format); err != nil {
			continue
		}
		if err := format.Check(storeFormat); err != nil {
			return "", fmt.Errorf("open %s: %w", s, err)
		}
		found := name[:len(name)-len(extension)]
		if id != "" && id != found {
			return "", fmt.Errorf("%w: %s holds both cluster %s and cluster %s", ErrMismatch, s, id, found)
		}
		id = found
	}
	return id, nil
}

// newClusterID returns an id of Kafka's form, one that does not look like a flag.
func newClusterID() string {
	var raw [16]byte
	_, _ = rand.Read(raw[:]) // it never fails
	raw[0] &= 0x7f
	return base64.RawURLEncoding.EncodeToString(raw[:])
}
