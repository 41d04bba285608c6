package files

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	lastWriterKey = "f/last-writer"
	writerPrefix  = "f/writer/"

	writerFormat codec.Format = 1

	// settleTimeout bounds the wait for a catalog that left a commit in doubt.
	settleTimeout = 20 * time.Second
	settlePause   = 50 * time.Millisecond
)

var (
	// ErrFenced means that other brokers took this one for dead, so the files
	// it had not yet committed are lost. Nothing was applied; it goes on as a new writer.
	ErrFenced = errors.New("this broker was fenced")
	// ErrOutcomeUnknown means that a commit may or may not have been applied.
	ErrOutcomeUnknown = errors.New("the commit's outcome is unknown")
)

// writerRecord is the value that each of a writer's commits replaces.
type writerRecord struct {
	Turn Turn `json:"turn"`
	// Void says that this turn applied nothing but itself, to shut out a commit in doubt.
	Void bool `json:"void,omitempty"`
	// OldestPin is the earliest turn during which a pin that is still held may have been taken.
	OldestPin Turn `json:"oldestPin"`
	// FencedAt is the version that the record had when the writer was fenced.
	FencedAt catalog.Version `json:"fencedAt,omitempty"`

	id      WriterID
	version catalog.Version
}

func writerKey(id WriterID) string { return fmt.Sprintf("%s%08x", writerPrefix, uint32(id)) }

// gone reports whether the writer can commit no more.
func (w writerRecord) gone() bool { return w.FencedAt != catalog.Absent || w.version == catalog.Absent }

func decodeWriter(e catalog.Entry) (writerRecord, error) {
	w := writerRecord{version: e.Version}
	_, err := fmt.Sscanf(e.Key, writerPrefix+"%x", &w.id)
	if err == nil && e.Exists() {
		err = codec.Unmarshal(e.Value, writerFormat, &w)
	}
	if err != nil {
		return w, fmt.Errorf("catalog key %s: %w", e.Key, err)
	}
	return w, nil
}

func readWriter(ctx context.Context, r catalog.Reader, id WriterID) (writerRecord, error) {
	e, err := catalog.GetOne(ctx, r, writerKey(id))
	if err != nil {
		return writerRecord{}, err
	}
	return decodeWriter(e)
}

// replace writes w over the record that it was read as.
func (w writerRecord) replace(b *catalog.Batch) {
	key := writerKey(w.id)
	b.Check(key, w.version)
	b.Put(key, codec.Marshal(writerFormat, w))
}

func readLastWriter(ctx context.Context, r catalog.Reader) (WriterID, catalog.Version, error) {
	var last WriterID
	e, err := catalog.GetOne(ctx, r, lastWriterKey)
	if err == nil && e.Exists() {
		err = codec.Unmarshal(e.Value, writerFormat, &last)
	}
	return last, e.Version, err
}

// register makes this broker a new writer. Its turns go on from the last one's,
// so that pins keep their meaning.
func (m *Manager) register(ctx context.Context) error {
	marks, _, err := m.checkMarks(ctx)
	if err != nil {
		return err
	}
	w := m.nextRecord()
	w.version, err = catalog.Update(ctx, m.catalog, []string{lastWriterKey}, func(r catalog.Reader, b *catalog.Batch) error {
		last, version, err := readLastWriter(ctx, r)
		w.id, w.version = max(last, newestWriter(marks))+1, catalog.Absent
		b.Check(lastWriterKey, version)
		b.Put(lastWriterKey, codec.Marshal(writerFormat, w.id))
		w.replace(b)
		return err
	})
	if err != nil {
		return fmt.Errorf("register as a writer: %w", err)
	}
	// The mark must precede every file, or a restored catalog could reuse this id.
	if err := m.mark(ctx, w); err != nil {
		return err
	}
	clear(m.openSegments)
	m.advance(w)
	return nil
}

// nextRecord returns what this writer's next commit should write.
func (m *Manager) nextRecord() writerRecord {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := writerRecord{id: m.self.id, version: m.self.version, Turn: m.self.Turn + 1, OldestPin: m.self.Turn}
	for _, turn := range m.pins {
		w.OldestPin = min(w.OldestPin, turn)
	}
	return w
}

// advance takes w as this writer's record in the catalog.
func (m *Manager) advance(w writerRecord) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.self, m.inDoubt = w, false
	m.nextSerial = max(m.nextSerial, uint64(w.Turn)*filesPerTurn)
}

// retire notes that the catalog no longer has this writer's record as it left it.
func (m *Manager) retire(found writerRecord) {
	if found.version != catalog.Absent && found.Turn < m.self.Turn {
		m.suspect(fmt.Sprintf("it has %d of this broker's %d commits", found.Turn, m.self.Turn))
	}
	m.logger.Warn("this broker was taken for dead and goes on as a new writer", "writer", m.self.id)
	m.advance(writerRecord{id: m.self.id, Turn: m.self.Turn + 1})
}

// settle finds out whether the commit in doubt was applied, and if it was not,
// makes sure that it never will be. It returns its version, or Absent.
func (m *Manager) settle(ctx context.Context) (catalog.Version, error) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	clear(m.openSegments)
	doubted := m.self.Turn + 1
	for {
		found, err := m.voidTurn(ctx)
		if err == nil {
			return m.conclude(found, doubted)
		}
		select {
		case <-time.After(settlePause):
		case <-ctx.Done():
			return catalog.Absent, fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
	}
}

// voidTurn takes the turn in doubt unless something already has, and returns the record that stands.
func (m *Manager) voidTurn(ctx context.Context) (found writerRecord, err error) {
	version, err := m.catalog.CommitLocked(ctx, []string{writerKey(m.self.id)}, func(r catalog.Reader, b *catalog.Batch) (err error) {
		if found, err = readWriter(ctx, r, m.self.id); err == nil && found.version == m.self.version {
			found = m.nextRecord()
			found.Void = true
			found.replace(b)
		}
		return err
	})
	if version != catalog.Absent {
		found.version = version
	}
	return found, err
}

func (m *Manager) conclude(found writerRecord, doubted Turn) (applied catalog.Version, err error) {
	switch {
	case found.version == catalog.Absent:
		err = fmt.Errorf("%w: this broker's record is gone", ErrOutcomeUnknown)
	case found.Turn != doubted || found.Void:
	case found.gone():
		applied = found.FencedAt
	default:
		applied = found.version
	}
	if found.gone() || found.Turn != doubted {
		m.retire(found)
	} else {
		m.advance(found)
	}
	return applied, err
}
