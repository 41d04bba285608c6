package files

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

const (
	none = catalogtest.None
	fail = catalogtest.Fail
	lose = catalogtest.LoseReply
)

func TestACommitInDoubtIsAppliedOnce(t *testing.T) {
	for name, faults := range map[string][]catalogtest.Fault{
		"its reply is lost":                 {lose},
		"it fails":                          {fail},
		"it fails, and so does settling it": {fail, fail},
		"the reply to settling it is lost":  {fail, lose},
		"the reply to its retry is lost":    {fail, none, lose},
	} {
		t.Run(name, func(t *testing.T) {
			b := newGround(t).start()
			segment := check.Must(b.NewID(t.Context()))
			b.commit(func(c *Change) { c.Extend(segment, 10, 10) })
			b.suffer(faults...)
			version := b.commit(func(c *Change) {
				c.Extend(segment, 20, 10)
				c.Put("k", nil)
			})
			check.Equal(t, "version", version, b.keys("k")[0].Version)
			b.commit(func(c *Change) { c.Extend(segment, 30, 10) })
			check.Equal(t, "usage", b.usage(segment), Usage{ID: segment, Kind: Segment, Size: 30, Claimed: 30, Live: 30, Open: true})
		})
	}
}

func TestASettledCommitCannotArriveLate(t *testing.T) {
	b := newGround(t).start()
	var delayed *catalog.Batch
	b.faults.Inject(func(batch *catalog.Batch) catalogtest.Fault {
		if delayed != nil {
			return none
		}
		delayed = batch
		return fail
	})
	changedMind := errors.New("no longer wanted")
	_, err := b.Update(t.Context(), nil, func(_ catalog.Reader, c *Change) error {
		if c.Put("k", nil); c.Locked {
			return changedMind
		}
		return nil
	})
	check.Is(t, err, changedMind)
	_, err = b.ground.catalog.Commit(t.Context(), delayed)
	check.Is(t, err, catalog.ErrConflict)
}

func TestAnUnknownOutcomeIsReportedAsSuch(t *testing.T) {
	b := newGround(t).start()
	f := b.write(Table)
	ctx, giveUp := context.WithCancel(t.Context())
	b.faults.Inject(func(*catalog.Batch) catalogtest.Fault {
		giveUp()
		return fail
	})
	_, err := b.try(ctx, func(c *Change) { c.Add(f) })
	check.Is(t, err, ErrOutcomeUnknown)

	ctx, giveUp = context.WithCancel(t.Context())
	defer giveUp()
	_, err = b.try(ctx, func(c *Change) { c.Put("k", nil) })
	check.Is(t, err, catalog.ErrUnavailable)
	check.Equal(t, "the next commit is in doubt too", errors.Is(err, ErrOutcomeUnknown), false)

	b.faults.Inject(nil)
	b.commit(func(c *Change) { c.Add(f) })
	check.Equal(t, "live bytes", b.usage(f.ID).Live, f.Size)
}

// meddling calls between after the first commit, and loses that commit's reply.
type meddling struct {
	catalog.Catalog
	between func()
}

func (m *meddling) Commit(ctx context.Context, b *catalog.Batch) (catalog.Version, error) {
	version, err := m.Catalog.Commit(ctx, b)
	if between := m.between; between != nil {
		m.between = nil
		between()
		return catalog.Absent, catalogtest.ErrInjected
	}
	return version, err
}

func TestAWriterFencedWhileItsReplyIsLost(t *testing.T) {
	t.Run("learns that its commit was applied", func(t *testing.T) {
		g := newGround(t)
		b, other := g.start(), g.start()
		b.faults.Catalog = &meddling{g.catalog, func() {
			check.OK(t, other.fence(t.Context(), check.Must(readWriter(t.Context(), g.catalog, 1))))
		}}
		version := b.commit(func(c *Change) { c.Put("k", nil) })
		check.Equal(t, "version", version, g.keys("k")[0].Version)
	})
	t.Run("cannot tell once it is forgotten", func(t *testing.T) {
		g := newGround(t)
		b, other := g.start(), g.start()
		f := b.write(Table)
		b.faults.Catalog = &meddling{g.catalog, other.sweep}
		_, err := b.try(t.Context(), func(c *Change) { c.Add(f) })
		check.Is(t, err, ErrOutcomeUnknown)
		b.Discard(f)
		b.sweep()
		g.expect("the file that was added after all", f, true)
	})
}

// askingTwice is a catalog that throws away the first batch of a locked commit.
type askingTwice struct{ catalog.Catalog }

func (a askingTwice) CommitLocked(ctx context.Context, lock []string, decide catalog.Decide) (catalog.Version, error) {
	if err := decide(a, new(catalog.Batch)); err != nil {
		return catalog.Absent, err
	}
	return a.Catalog.CommitLocked(ctx, lock, decide)
}

func TestOnlyTheLastDecisionCounts(t *testing.T) {
	b := newGround(t).start()
	b.faults.Catalog = askingTwice{b.ground.catalog}
	f, decisions := b.write(Table), 0
	version := b.commit(func(c *Change) {
		if decisions++; decisions < 3 {
			c.Check("k", 99)
		}
	})
	check.Equal(t, "version", version, catalog.Absent)
	check.Equal(t, "still the same writer", b.Owns(f.ID), true)
}

func TestBrokersThatRaceLoseNoUpdate(t *testing.T) {
	const brokers, each = 3, 40
	g := newGround(t)
	first := g.start(patient)
	shared := check.Must(first.NewID(t.Context()))
	first.commit(func(c *Change) { c.Extend(shared, 1000, 1000) })
	var racing sync.WaitGroup
	for range brokers {
		b := g.start(patient)
		racing.Go(func() {
			for range each {
				check.Must(b.Update(t.Context(), []string{"n"}, func(r catalog.Reader, c *Change) error {
					e, err := catalog.GetOne(t.Context(), r, "n")
					n, _ := strconv.Atoi(string(e.Value))
					c.Check("n", e.Version)
					c.Put("n", []byte(strconv.Itoa(n+1)))
					c.Release(shared, 1)
					return err
				}))
			}
		})
	}
	racing.Wait()
	first.commit(func(c *Change) { c.Extend(shared, 1001, 1) }) // from a stale cache
	check.Equal(t, "count", string(g.keys("n")[0].Value), strconv.Itoa(brokers*each))
	check.Equal(t, "live bytes", g.usage(shared).Live, 1001-brokers*each)
}

func TestReleasingMoreThanIsLiveChangesNothing(t *testing.T) {
	b := newGround(t).start()
	f := b.add()
	_, err := b.try(t.Context(), func(c *Change) { c.Release(f.ID, f.Size+1) })
	check.Is(t, err, codec.ErrDamaged)
	check.Equal(t, "live bytes", b.usage(f.ID).Live, f.Size)
}

func TestIDsOutlastATurnWithoutOvertakingTheCatalog(t *testing.T) {
	b := newGround(t).start()
	var last ID
	for range 3 * filesPerTurn {
		id := check.Must(b.NewID(t.Context()))
		check.Equal(t, "order", id.Compare(last), 1)
		last = id
	}
	check.Equal(t, "the catalog seems behind", check.Must(readRoll(t.Context(), b.ground.catalog)).predates(last), false)
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	b := newGround(t).start()
	_, err := b.Write(t.Context(), Table, func(io.Writer) error { return io.ErrClosedPipe })
	check.Is(t, err, io.ErrClosedPipe)
	b.sweep()
	check.Same(t, "files", storetest.Sizes(t, b.ground.store, "tables"), map[string]int64{})
}

func TestALoanChecksItsFiles(t *testing.T) {
	b := newGround(t).start()
	sound, damaged, missing := b.add(), b.add(), b.add()
	check.OK(t, os.WriteFile(b.ground.store.Path(damaged.Name()), []byte("ten bites."), 0o600))
	check.OK(t, b.ground.store.Delete(t.Context(), missing.Name()))

	loan := check.Must(b.Borrow(t.Context(), []File{sound, damaged, missing}))
	defer loan.Return()
	check.Equal(t, "content", string(check.Must(os.ReadFile(check.Must(loan.Path(t.Context(), sound))))), content)
	_, err := loan.Path(t.Context(), damaged)
	check.Is(t, err, codec.ErrDamaged)
	_, err = loan.Path(t.Context(), missing)
	check.Is(t, err, store.ErrNotFound)

	check.OK(t, os.Truncate(b.ground.store.Path(sound.Name()), 3))
	_, err = loan.Path(t.Context(), sound)
	check.Is(t, err, codec.ErrDamaged)
}
