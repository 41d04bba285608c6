package seal_test

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestRotation(t *testing.T) {
	ctx, data := t.Context(), storetest.Noise(t, 2*plainBytes)
	d, c := storetest.New(t), &catalogtest.Faulty{Catalog: catalogtest.New(t)}
	before, during, after := keys(oldKey), keys(newKey, oldKey), keys(newKey)
	for name, k := range map[string]*seal.Keys{"a/old": before, "a/new": during} {
		check.OK(t, errors.Join(k.Label(ctx, d), k.Store(d).Put(ctx, name, storetest.Fill(data[1:]))))
		put(t, k.Catalog(c), name, data)
	}
	// A segment whose first flush failed, and whose last was torn.
	segment := check.Must(sealed(before, d).CreateSegment(ctx, "a/segment", 0))
	check.OK(t, errors.Join(segment.WriteAt([][]byte{data, data[:1]}, plainBytes), segment.Close(4*plainBytes)))
	torn := stored(d, "a/segment")
	clear(torn[len(torn)-512:])
	overwrite(t, d, "a/segment", torn)

	readAll := func(k *seal.Keys) {
		check.OK(t, errors.Join(k.CheckStore(ctx, d, "a"), k.CheckCatalog(ctx, c)))
		for _, name := range []string{"a/old", "a/new"} {
			sameBytes(t, storetest.ReadAll(t, k.Store(d), name, 0), data[1:])
			sameBytes(t, value(t, k.Catalog(c), name), data)
		}
		file := check.Must(seal.OpenSegment(ctx, k.Store(d), "a/segment", plainBytes))
		defer file.Close()
		sameBytes(t, check.Must(io.ReadAll(file)), slices.Concat(data, make([]byte, plainBytes)))
		_, err := k.Store(d).ReadAt(ctx, "a/segment", make([]byte, 1), 3*plainBytes)
		check.Is(t, err, codec.ErrDamaged)
	}
	readAll(during)
	check.Is(t, after.CheckStore(ctx, d, "a"), seal.ErrMissingKey)
	rotation := seal.Rotation{Keys: during, Catalog: c, Store: d, Folders: []string{"a"}}
	check.Same(t, "uses", check.Must(rotation.Survey(ctx)), []seal.Use{
		{Key: after.Current(), Values: 1, Files: 1, Bytes: 2*chunkBytes - 1, Needed: true},
		{Key: before.Current(), Values: 1, Files: 2, Bytes: 6*chunkBytes - 1, Needed: true},
	})

	c.Inject(func(*catalog.Batch) catalogtest.Fault { return catalogtest.Fail })
	check.Is(t, rotation.Reseal(ctx, func(int64) {}), catalogtest.ErrInjected)
	c.Inject(nil)
	_, err := rotation.Retire(ctx)
	says(t, err, "still seals 0 files and 1 catalog values")
	readAll(during)

	check.OK(t, rotation.Reseal(ctx, func(int64) { t.Error("a file was resealed twice") }))
	check.Same(t, "retired keys", check.Must(rotation.Retire(ctx)), []seal.KeyID{before.Current()})
	readAll(after)
}
