package files

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
)

func nothingElse(catalog.Reader, *catalog.Batch) error { return nil }

func (b *broker) failOver(to *ground) { b.faults.Catalog = to.catalog }

func (b *broker) markNow() {
	b.sweeper.marked = time.Time{}
	check.OK(b.t, b.renewMark(b.t.Context()))
}

func TestASweepNoticesAFailoverBeforeAnyCommitDoes(t *testing.T) {
	b := newGround(t).start()
	b.sweep()
	standby := b.backup()
	b.add()
	b.failOver(standby)
	check.Is(t, b.Sweep(t.Context()), ErrCatalogBehind)
}

func TestALostCommitOfADeadBrokerIsNoticed(t *testing.T) {
	for name, witness := range map[string]func(survivor, dead *broker){
		"because another broker saw it": func(survivor, _ *broker) { check.Must(survivor.callRoll(t.Context())) },
		"by its mark":                   func(_, dead *broker) { dead.markNow() },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGround(t)
			survivor, dead := g.start(), g.start()
			standby := g.backup()
			acknowledged := dead.add() // its name proves no commit that the standby lacks
			witness(survivor, dead)

			survivor.failOver(standby)
			survivor.self.version = check.Must(readWriter(t.Context(), standby.catalog, survivor.self.id)).version
			check.Is(t, survivor.Sweep(t.Context()), ErrCatalogBehind)
			g.expect("the file that the catalog lacks", acknowledged, true)
		})
	}
}

func TestAnOldCatalogNeverReusesTheIdOfAForgottenWriter(t *testing.T) {
	g := newGround(t)
	elder := g.start(patient)
	restored := g.backup()
	younger := g.start()
	f := younger.add()
	check.OK(t, younger.Close(t.Context()))
	elder.sweep()
	elder.markNow()
	check.Equal(t, "a new writer's id is unused", restored.start().add().ID.Writer > f.ID.Writer, true)
}

func TestABrokerLeavesAloneACatalogThatIsNoLongerItsOwn(t *testing.T) {
	b := newGround(t).start()
	f := b.add()
	emptied := &ground{t, catalogtest.New(t), b.ground.store}
	b.failOver(emptied)
	check.Is(t, b.Sweep(t.Context()), ErrMismatch)
	_, err := b.try(t.Context(), func(c *Change) { c.Put("k", nil) })
	check.Is(t, err, ErrMismatch)
	_, err = b.AcceptLoss(t.Context(), nothingElse)
	check.Is(t, err, ErrMismatch)
	b.expect("its file", f, true)
	check.Equal(t, "keys written", len(emptied.keys("")), 0)
}

func TestAcceptingALoss(t *testing.T) {
	first := newGround(t).start()
	kept, deleted, segment := first.add(), first.add(), first.write(Segment)
	first.commit(func(c *Change) { c.Extend(segment.ID, 4, 4) })
	_, err := first.AcceptLoss(t.Context(), nothingElse)
	check.Is(t, err, ErrNotBehind)

	restored := first.backup()
	first.remove(deleted)
	first.sweep()
	lost, ofLostWriter := first.add(), first.start().add()

	b := restored.start()
	want := Loss{UnknownFiles: 2, UnknownBytes: 2 * lost.Size, Missing: []string{deleted.Name()}}
	check.Same(t, "the loss", check.Must(b.MeasureLoss(t.Context())), want)
	check.Is(t, b.Sweep(t.Context()), ErrCatalogBehind)
	check.Same(t, "the loss accepted", check.Must(b.AcceptLoss(t.Context(), nothingElse)), want)

	for _, next := range []*broker{b, restored.start()} { // a restart finds no evidence
		next.sweep()
	}
	b.expect("a recorded file", kept, true)
	b.expect("a lost file", lost, false)
	b.expect("a lost writer's file", ofLostWriter, false)
	check.Equal(t, "the segment is open", restored.usage(segment.ID).Open, false)
}

func TestAFileThatOnlyLostCommitsRemovedIsKept(t *testing.T) {
	b := newGround(t).start()
	f := b.add()
	standby := b.backup()
	release := b.Pin()
	b.remove(f)
	b.sweep() // it finds the file dead, and waits for the pin
	release()

	b.failOver(standby)
	check.Must(b.AcceptLoss(t.Context(), nothingElse))
	b.commit(func(c *Change) { c.Put("k", nil) })
	b.sweep()
	b.sweep()
	b.expect("a file that is live again", f, true)
}
