package backup

import (
	"context"
	"fmt"
	"io"
	"iter"
	"maps"

	"github.com/penstock-io/penstock/internal/codec"
)

// contents yields the name and the digest of each file of the archive that the manifest needs.
func (m manifest) contents() iter.Seq2[string, digest] {
	return func(yield func(string, digest) bool) {
		for _, f := range m.Files {
			for _, p := range f.Pieces {
				if !yield(f.pieceName(p), p.digest) {
					return
				}
			}
		}
		yield(m.Run.in(keysFolder), m.Keys)
	}
}

// checkPresent is the part of verifying that reads only the listings.
func (a *Archive) checkPresent(ctx context.Context, m manifest) error {
	stored, err := a.list(ctx, piecesFolder, ourName)
	if err != nil {
		return err
	}
	keys, err := a.list(ctx, keysFolder, ourName)
	if err != nil {
		return err
	}
	maps.Copy(stored, keys)
	for name, want := range m.contents() {
		if size, found := stored[name]; !found {
			return fmt.Errorf("%s in %s: %w: it is missing", name, a.store, codec.ErrDamaged)
		} else if size != want.Size {
			return fmt.Errorf("%s in %s: %w: it should have %d bytes, and has %d", name, a.store, codec.ErrDamaged, want.Size, size)
		}
	}
	return nil
}

// Verify reads all that a restore would, and checks it against its checksums.
func (b *Backup) Verify(ctx context.Context, progress *Progress) error {
	if err := b.checkOutline(ctx); err != nil {
		return err
	}
	progress.Total.Add(b.Bytes)
	return inParallel(ctx, b.manifest.Files, func(ctx context.Context, f *file) error {
		return b.writeFile(ctx, progress, *f)
	})
}

// checkOutline checks what is quick to: that every piece is there, and the keys.
func (b *Backup) checkOutline(ctx context.Context) error {
	if err := b.archive.checkPresent(ctx, b.manifest); err != nil {
		return err
	}
	return b.archive.read(ctx, b.manifest.Run.in(keysFolder), func(r io.Reader) error { return b.manifest.Keys.copyChecked(io.Discard, r) })
}

// writeFile joins a file's pieces.
func (b *Backup) writeFile(ctx context.Context, to io.Writer, f file) error {
	for _, p := range f.Pieces {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := b.archive.read(ctx, f.pieceName(p), func(r io.Reader) error { return p.copyChecked(to, r) }); err != nil {
			return err
		}
	}
	return nil
}
