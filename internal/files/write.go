package files

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store"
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

// LocalDir returns the folder that every LocalPath lies in.
func (m *Manager) LocalDir() string { return m.directory().Path(places[Table].folder) }

// LocalPath returns a path to a table file, good while a pin keeps the file.
// The first use of each file checks its checksum, and so does any use after
// something has touched it.
func (m *Manager) LocalPath(ctx context.Context, f File) (string, error) {
	path := m.directory().Path(f.Name())
	var found fingerprint // a file that cannot be examined is left for the read to explain
	if info, err := os.Stat(path); err == nil {
		found = fingerprint{info.Size(), info.ModTime().UnixNano()}
	}
	if checked, _ := m.verified.Load(f.ID); checked != found {
		if err := m.copyChecked(ctx, io.Discard, f); err != nil {
			return "", err
		}
		m.verified.Store(f.ID, found)
	}
	return path, nil
}

type fingerprint struct{ size, modifiedNs int64 }

// Recheck makes the next LocalPath of a file check its checksum again.
func (m *Manager) Recheck(f File) { m.verified.Delete(f.ID) }

func (m *Manager) directory() store.Directory { return m.store.(store.Directory) }

func (m *Manager) copyChecked(ctx context.Context, to io.Writer, f File) error {
	from, err := m.store.Open(ctx, f.Name(), 0)
	if err != nil {
		return fmt.Errorf("read %s: %w", f.Name(), err)
	}
	defer from.Close()
	var found digest
	if _, err := io.Copy(io.MultiWriter(to, &found), from); err != nil {
		return fmt.Errorf("read %s: %w", f.Name(), err)
	}
	if found.Size != f.Size || found.Checksum != f.Checksum {
		return fmt.Errorf("%s: %w: it should have %d bytes with checksum %08x, and has %d with %08x",
			f.Name(), codec.ErrDamaged, f.Size, f.Checksum, found.Size, found.Checksum)
	}
	return nil
}
