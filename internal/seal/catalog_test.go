package seal_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/seal"
)

func TestCatalogContractOnPebble(t *testing.T) {
	catalogtest.Contract(t, func(t *testing.T) catalog.Catalog { return keys(oldKey).Catalog(catalogtest.New(t)) })
}

func TestAValueIsBoundToItsKey(t *testing.T) {
	beneath := catalogtest.New(t)
	c := keys(oldKey).Catalog(beneath)
	put(t, c, "a", []byte("a secret"))
	put(t, c, "b", []byte("another"))
	sound := value(t, beneath, "a")
	check.Equal(t, "it is plain", bytes.Contains(sound, []byte("secret")), false)
	flipped := slices.Clone(sound)
	flipped[headerBytes] ^= 1
	for _, tampered := range [][]byte{value(t, beneath, "b"), flipped, sound[:len(sound)-1], []byte("plain"), nil} {
		put(t, beneath, "a", tampered)
		_, err := c.Get(t.Context(), "a")
		check.Is(t, err, codec.ErrDamaged)
		_, err = c.Scan(t.Context(), catalog.Range{})
		check.Is(t, err, codec.ErrDamaged)
	}
	_, err := keys(newKey).Catalog(beneath).Get(t.Context(), "b")
	check.Is(t, err, seal.ErrMissingKey)
}

func TestABatchCanBeCommittedAgainAndIsNeverSealedAlike(t *testing.T) {
	beneath, seen := catalogtest.New(t), map[string]bool{}
	var b catalog.Batch
	b.Put("a", make([]byte, 16))
	for range 2 { // as after a restart
		c := keys(oldKey).Catalog(beneath)
		for range 2 {
			check.Must(c.Commit(t.Context(), &b))
			sameBytes(t, value(t, c, "a"), make([]byte, 16))
			seen[string(value(t, beneath, "a")[headerBytes:][:16])] = true
		}
	}
	check.Equal(t, "different key streams", len(seen), 4)
}
