package backup

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
)

// manifest is stored as JSON in gzip, which has a checksum of its own. A
// journal entry is a manifest of the files finished since the last entry.
type manifest struct {
	Format codec.Format `json:"format"`
	Run    runID        `json:"run"`
	Info   Info         `json:"info"`
	Keys   digest       `json:"keys"`
	Files  []file       `json:"files"`
}

// file is a file of the cluster's store, as far as a snapshot covers it.
type file struct {
	Name   string  `json:"name"`
	Size   int64   `json:"size"`
	Pieces []piece `json:"pieces,omitempty"` // in order, with no gaps
}

// piece is the part of a file that one run copied.
type piece struct {
	Run      runID `json:"run"`
	Position int64 `json:"position"`
	digest
}

func (f file) pieceName(p piece) string {
	return fmt.Sprintf("%s/%s.%s.%d", piecesFolder, p.Run, path.Base(f.Name), p.Position)
}

// covered returns where the pieces end.
func (f file) covered() int64 {
	if len(f.Pieces) == 0 {
		return 0
	}
	last := f.Pieces[len(f.Pieces)-1]
	return last.Position + last.Size
}

// check is why a name in a manifest is safe to write to.
func (f file) check() error {
	sound, end := files.IsName(f.Name) && f.Size > 0, int64(0)
	for _, p := range f.Pieces {
		sound = sound && validRun.MatchString(string(p.Run)) && p.Position == end && p.Size > 0
		end += p.Size
	}
	if !sound || end != f.Size {
		return fmt.Errorf("%w: the entry for %q makes no sense", codec.ErrDamaged, f.Name)
	}
	return nil
}

func (a *Archive) writeManifest(ctx context.Context, name string, m manifest) error {
	m.Format = format
	for _, f := range m.Files {
		if err := f.check(); err != nil {
			return err
		}
	}
	return a.put(ctx, name, func(w io.Writer) error {
		zipped := gzip.NewWriter(w)
		return errors.Join(json.NewEncoder(zipped).Encode(m), zipped.Close())
	})
}

func (a *Archive) readManifest(ctx context.Context, name string) (m manifest, err error) {
	var zipped []byte
	err = a.read(ctx, name, func(r io.Reader) error {
		if zipped, err = io.ReadAll(r); err == nil {
			m, err = decodeManifest(zipped)
		}
		return err
	})
	return m, err
}

func decodeManifest(zipped []byte) (m manifest, _ error) {
	var text []byte
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err == nil {
		text, err = io.ReadAll(r)
	}
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	switch {
	case m.Format > format:
		return m, m.Format.Check(format)
	case err != nil:
		return m, fmt.Errorf("%w: %w", codec.ErrDamaged, err)
	case !validRun.MatchString(string(m.Run)):
		return m, fmt.Errorf("%w: it names no run", codec.ErrDamaged)
	}
	for _, f := range m.Files {
		if err := f.check(); err != nil {
			return m, err
		}
	}
	return m, nil
}

// isLost tells a file that is gone or damaged from one that cannot be read just now.
func isLost(err error) bool {
	return errors.Is(err, codec.ErrDamaged) || errors.Is(err, store.ErrNotFound)
}
