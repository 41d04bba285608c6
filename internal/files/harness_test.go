package files

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// ground is a catalog and a store that brokers share.
type ground struct {
	t       *testing.T
	catalog catalog.Catalog
	store   *storetest.Faulty
}

func newGround(t *testing.T) *ground {
	return &ground{t, catalogtest.New(t), storetest.NewFaulty(storetest.New(t))}
}

// broker is a manager that sweeps only when told to, with faults of its own.
type broker struct {
	*Manager
	*ground
	faults *catalogtest.Faulty
}

// patient brokers never take another for dead.
func patient(cfg *Config) { cfg.DeadAfter = time.Hour }

func (g *ground) open(mods ...func(*Config)) (*broker, error) {
	faults := &catalogtest.Faulty{Catalog: g.catalog}
	cfg := Config{Catalog: faults, Store: g.store, Interval: time.Hour}
	for _, mod := range mods {
		mod(&cfg)
	}
	m, err := Open(g.t.Context(), cfg)
	if err == nil {
		g.t.Cleanup(func() { _ = m.Close(context.Background()) })
	}
	return &broker{m, g, faults}, err
}

func (g *ground) start(mods ...func(*Config)) *broker {
	g.t.Helper()
	b, err := g.open(mods...)
	check.OK(g.t, err)
	return b
}

func (g *ground) has(f File) bool {
	_, err := os.Stat(g.store.Path(f.Name()))
	return err == nil
}

func (g *ground) expect(what string, f File, stored bool) {
	g.t.Helper()
	check.Equal(g.t, what+" is in the store", g.has(f), stored)
}

func (g *ground) usage(id ID) Usage {
	for u, err := range Live(g.t.Context(), g.catalog) {
		if check.OK(g.t, err); u.ID == id {
			u.version = catalog.Absent
			return u
		}
	}
	return Usage{}
}

func (g *ground) keys(prefix string) []catalog.Entry {
	return check.Must(g.catalog.Scan(g.t.Context(), catalog.Prefix(prefix)))
}

// backup returns the same store with a copy of the catalog as it is now.
func (g *ground) backup() *ground {
	var b catalog.Batch
	for _, e := range g.keys("") {
		b.Put(e.Key, e.Value)
	}
	restored := &ground{g.t, catalogtest.New(g.t), g.store}
	check.Must(restored.catalog.Commit(g.t.Context(), &b))
	return restored
}

const content = "ten bytes."

func (b *broker) write(kind Kind) File {
	return check.Must(b.Write(b.t.Context(), kind, storetest.Fill([]byte(content))))
}

func (b *broker) try(ctx context.Context, change func(*Change)) (catalog.Version, error) {
	return b.Update(ctx, nil, func(_ catalog.Reader, c *Change) error {
		change(c)
		return nil
	})
}

func (b *broker) commit(change func(*Change)) catalog.Version {
	b.t.Helper()
	version, err := b.try(b.t.Context(), change)
	check.OK(b.t, err)
	return version
}

func (b *broker) add() File {
	f := b.write(Table)
	b.commit(func(c *Change) { c.Add(f) })
	return f
}

func (b *broker) remove(f File) { b.commit(func(c *Change) { c.Remove(f) }) }

func (b *broker) sweep() {
	b.t.Helper()
	check.OK(b.t, b.Sweep(b.t.Context()))
}

// suffer gives the broker's next commits these fates, and checks that they all came.
func (b *broker) suffer(faults ...catalogtest.Fault) {
	b.faults.Inject(func(*catalog.Batch) catalogtest.Fault {
		if len(faults) == 0 {
			return catalogtest.None
		}
		next := faults[0]
		faults = faults[1:]
		return next
	})
	b.t.Cleanup(func() { check.Equal(b.t, "faults that never fired", len(faults), 0) })
}
