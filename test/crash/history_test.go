package crash

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// The power fails within so many disk operations of a start, or of the load.
const (
	maxBootOps  = 60
	maxRoundOps = 240
)

type ledgers [partitions]*ledger

// history is one cluster's life, from empty disks through many power losses.
type history struct {
	disks     disks
	random    *rand.Rand
	ledgers   ledgers
	producers []*producer
	// sweepErr does not end the history: what becomes of the records says more.
	sweepErr error
}

func newHistory(t *testing.T, seed uint64, flaw flaw) *history {
	h := &history{
		disks:  disks{store: storetest.New(t), catalog: vfs.NewCrashableMem(), flaw: flaw},
		random: rand.New(rand.NewPCG(seed, 0)),
	}
	for i := range h.ledgers {
		h.ledgers[i] = newLedger()
	}
	return h
}

// fork gives another goroutine randomness of its own.
func (h *history) fork() *rand.Rand { return rand.New(rand.NewPCG(h.random.Uint64(), 0)) }

// run goes through rounds that each end with a power loss, and returns the first broken promise.
func (h *history) run(ctx context.Context, rounds int) error {
	for round := range rounds {
		if err := h.round(ctx, h.produce); err != nil {
			return fmt.Errorf("round %d: %w", round, err)
		}
	}
	err := h.round(ctx, func(context.Context, *machine, contents) error { return nil })
	return errors.Join(err, h.sweepErr)
}

// round starts a machine, checks what the last one left, and gives it work.
func (h *history) round(ctx context.Context, work func(context.Context, *machine, contents) error) (err error) {
	if err := h.falseStart(ctx); err != nil {
		return err
	}
	m := &machine{power: switchOn(&h.disks, h.fork())}
	defer func() { err = errors.Join(err, m.halt()) }()
	if err := m.boot(ctx); err != nil {
		return fmt.Errorf("start: %w", err)
	}
	found, err := h.audit(ctx, m)
	if err != nil {
		return err
	}
	return work(ctx, m, found)
}

// falseStart sometimes loses power while a machine starts or clears up after the last.
func (h *history) falseStart(ctx context.Context) error {
	if h.random.IntN(4) > 0 {
		return nil
	}
	m := &machine{power: switchOn(&h.disks, h.fork())}
	m.failAfter(h.random.IntN(maxBootOps))
	err := m.boot(ctx)
	if err == nil {
		h.sweep(ctx, m)
	}
	if m.isOff() {
		err = nil
	}
	return errors.Join(err, m.halt())
}

func (h *history) sweep(ctx context.Context, m *machine) {
	if err := m.files.Sweep(ctx); err != nil && !m.isOff() {
		h.sweepErr = fmt.Errorf("sweep: %w", err)
	}
}

// audit reads after a sweep, so that it would miss whatever that wrongly deletes.
func (h *history) audit(ctx context.Context, m *machine) (contents, error) {
	h.sweep(ctx, m)
	found, err := m.readLog(ctx)
	if err != nil {
		return found, err
	}
	for partition, l := range h.ledgers {
		if err := l.audit(found[partition]); err != nil {
			return found, fmt.Errorf("partition %d: %w", partition, err)
		}
	}
	return found, m.compareTable(ctx, found)
}

// produce runs producers and consumers until the power fails.
func (h *history) produce(ctx context.Context, m *machine, found contents) error {
	if err := h.hire(ctx, m); err != nil {
		return err
	}
	m.underLoad.Store(true)
	m.failAfter(h.random.IntN(maxRoundOps))
	var clients errgroup.Group
	start := func(client func() error) {
		clients.Go(func() error {
			defer m.cut() // one that fails ends the round
			return client()
		})
	}
	for _, p := range h.producers {
		start(func() error { return p.run(m) })
	}
	for partition, l := range h.ledgers {
		start(func() error { return m.follow(ctx, int32(partition), log.Offset(len(found[partition])), l) })
	}
	return clients.Wait()
}

// hire keeps two plain producers and two idempotent ones for the whole history,
// and a new idempotent one in each round, which would suffer if an id were reused.
func (h *history) hire(ctx context.Context, m *machine) error {
	const plain, lasting = 2, 4
	name := 0
	if len(h.producers) > 0 {
		name, h.producers = h.producers[lasting].name+1, h.producers[:lasting]
	}
	for ; len(h.producers) <= lasting; name++ {
		p := &producer{name: name, id: -1, random: h.fork(), ledgers: &h.ledgers}
		if name >= plain {
			var err error
			if p.id, err = m.log.NewProducerID(ctx); err != nil {
				return err
			}
		}
		h.producers = append(h.producers, p)
	}
	return nil
}
