package files

import (
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestOnlyAPairStarts(t *testing.T) {
	one, other := newGround(t), newGround(t)
	id := one.start().ClusterID()
	other.start()
	for name, mixed := range map[string]*ground{
		"another cluster's store": {t, one.catalog, other.store},
		"an empty store":          {t, one.catalog, newGround(t).store},
		"an empty catalog":        {t, catalogtest.New(t), one.store},
	} {
		_, err := mixed.open()
		t.Log(name, err)
		check.Is(t, err, ErrMismatch)
	}
	check.Equal(t, "the pair's id afterwards", one.start().ClusterID(), id)
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Run("of the store", func(t *testing.T) {
		g := newGround(t)
		check.OK(t, putEmpty(t.Context(), g.store, "cluster/"+g.start().ClusterID()+".format-2"))
		_, err := g.open()
		check.Is(t, err, codec.ErrFormatTooNew)
	})
	t.Run("of the catalog", func(t *testing.T) {
		g := newGround(t)
		id := g.start().ClusterID()
		var b catalog.Batch
		b.Put(identityKey, codec.Marshal(storeFormat+1, identity{ClusterID: id, Paired: true}))
		check.Must(g.catalog.Commit(t.Context(), &b))
		_, err := g.open()
		check.Is(t, err, codec.ErrFormatTooNew)
	})
}

func TestAFirstStartMayFailAtAnyStep(t *testing.T) {
	for _, applied := range []bool{false, true} {
		for step, fired := 1, true; fired; step++ {
			g, left := newGround(t), step
			faults := &catalogtest.Faulty{Catalog: g.catalog}
			faults.Inject(func(*catalog.Batch) catalogtest.Fault {
				left--
				return pick(left == 0, applied, catalogtest.LoseReply, catalogtest.Fail)
			})
			g.store.Inject(func(storetest.Op, string) storetest.Fault {
				left--
				return pick(left == 0, applied, storetest.LoseReply, storetest.Fail)
			})
			_, _ = g.open(func(cfg *Config) { cfg.Catalog = faults })
			fired = left <= 0
			g.store.Inject(nil)

			b := g.start()
			b.sweep()
			check.Equal(t, "the store's id", check.Must(storedClusterID(t.Context(), g.store)), b.ClusterID())
		}
	}
}

func pick[Fault ~int](now, applied bool, loseReply, fail Fault) (none Fault) {
	switch {
	case !now:
		return none
	case applied:
		return loseReply
	}
	return fail
}

func TestACatalogBehindTheStoreDeletesNothing(t *testing.T) {
	for name, goOn := range map[string]func(*broker) File{
		"it lacks a writer": func(b *broker) File { return b.start().add() },
		"it lacks the commits before a file": func(b *broker) File {
			b.add()
			return b.add()
		},
		"it lacks only the last commit of a broker that stopped": func(b *broker) File {
			f := b.add()
			check.OK(b.t, b.Close(b.t.Context()))
			return f
		},
	} {
		t.Run(name, func(t *testing.T) {
			first := newGround(t).start()
			restored := first.backup()
			acknowledged := goOn(first)

			for range 2 { // a restart does not forget it
				b := restored.start()
				check.Is(t, b.Sweep(t.Context()), ErrCatalogBehind)
				check.Is(t, CheckBehind(t.Context(), restored.catalog), ErrCatalogBehind)
				b.expect("the file that the catalog lacks", acknowledged, true)
				check.Equal(t, "new names are unused", b.add().ID.Writer > acknowledged.ID.Writer, true)
			}
		})
	}
}

func TestARunningBrokerNoticesItsCatalogGoingBack(t *testing.T) {
	b := newGround(t).start()
	older := b.backup()
	lost := b.add()
	b.faults.Catalog = older.catalog

	b.commit(func(c *Change) { c.Put("k", nil) })
	check.Is(t, b.Sweep(t.Context()), ErrCatalogBehind)
	b.expect("the file that the catalog lacks", lost, true)
}
