package files

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// NewID names a file that the caller will write itself.
func (m *Manager) NewID(ctx context.Context) (ID, error) {
	for {
		m.mu.Lock()
		id := ID{m.self.id, m.nextSerial}
		usable := !m.self.gone() && id.turn() <= m.self.Turn
		if usable {
			m.nextSerial++
		}
		m.mu.Unlock()
		if usable {
			return id, nil
		}
		if err := m.renew(ctx); err != nil {
			return ID{}, err
		}
	}
}

// Write streams a new file into the store. It is garbage until a change adds it.
func (m *Manager) Write(ctx context.Context, kind Kind, fill func(io.Writer) error) (File, error) {
	id, err := m.NewID(ctx)
	if err != nil {
		return File{}, err
	}
	f := File{ID: id, Kind: kind}
	err = m.store.Put(ctx, f.Name(), func(w io.Writer) error {
		f.Size, f.Checksum = 0, 0
		return fill(io.MultiWriter(w, (*digest)(&f)))
	})
	if err != nil {
		m.Discard(f)
		return File{}, fmt.Errorf("write %s: %w", f.Name(), err)
	}
	return f, nil
}

// digest adds what is written to a file's size and checksum.
type digest File

func (d *digest) Write(p []byte) (int, error) {
	d.Size += int64(len(p))
	d.Checksum = crc32.Update(d.Checksum, castagnoli, p)
	return len(p), nil
}

// Discard has the sweeper delete a file, unless some commit turns out to have added it.
func (m *Manager) Discard(f File) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.discarded = append(m.discarded, f)
}
