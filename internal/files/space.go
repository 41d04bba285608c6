package files

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/store"
)

const maxDefaultReserveBytes = 2 << 30

// space keeps a reserve for the writes that free more: deletions, table files
// and rewritten segments.
type space struct {
	reserveBytes int64
	spareBytes   atomic.Int64
	refusal      atomic.Pointer[error]
}

func (m *Manager) openSpace(reserveBytes int64) error {
	found, err := m.store.Space()
	if err != nil {
		return err
	}
	if m.space.reserveBytes = reserveBytes; reserveBytes == 0 {
		m.space.reserveBytes = min(found.TotalBytes/10, maxDefaultReserveBytes)
	}
	return m.measureSpace()
}

func (m *Manager) measureSpace() error {
	found, err := m.store.Space()
	if err != nil {
		return err
	}
	spare := found.FreeBytes - m.space.reserveBytes
	if found.TotalBytes == 0 {
		spare = math.MaxInt64
	}
	if m.space.spareBytes.Store(max(spare, 0)); spare >= 0 {
		if m.space.refusal.Swap(nil) != nil {
			m.logger.Info("there is free space again; produce is accepted")
		}
		return nil
	}
	refusal := fmt.Errorf("%w: %s has %d MB free, under the reserve of %d MB; delete a topic, shorten a retention or add space",
		store.ErrFull, m.store, found.FreeBytes>>20, m.space.reserveBytes>>20)
	if m.space.refusal.Swap(&refusal) == nil {
		m.logger.Error("produce is refused", "error", refusal)
	}
	return nil
}

// ReserveBytes returns the free space below which produce is refused.
func (m *Manager) ReserveBytes() int64 { return m.space.reserveBytes }

// SpareBytes returns how much more could be written before produce is refused.
// It rests on a recent measurement.
func (m *Manager) SpareBytes() int64 { return m.space.spareBytes.Load() }

// Room returns an error that wraps store.ErrFull while produce should be
// refused. It rests on a recent measurement.
func (m *Manager) Room() error {
	if refusal := m.space.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

// MeasureRoom is Room after a new measurement.
func (m *Manager) MeasureRoom() error {
	if err := m.measureSpace(); err != nil {
		return err
	}
	return m.Room()
}

// LowOnSpace reports whether produce is being refused. Upkeep may still write.
func (m *Manager) LowOnSpace() bool { return m.Room() != nil }
