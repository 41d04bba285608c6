package backup

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	keysPerCommit     = 1000
	maxBytesPerCommit = 1 << 20

	// brokersPrefix holds the records and leases of brokers, none of which the restored cluster has.
	brokersPrefix = "c/"
)

// Restore fills an empty catalog and store, and returns the new cluster's id.
// No broker starts on them until it succeeds. After a failure it can be run
// again, with any backup, and keeps the files that it has finished.
func (b *Backup) Restore(ctx context.Context, c catalog.Catalog, s store.Store, progress *Progress) (clusterID string, _ error) {
	if err := b.checkOutline(ctx); err != nil {
		return "", err
	}
	target, err := files.BeginRestore(ctx, c, s)
	if err != nil {
		return "", err
	}
	if err := b.restoreFiles(ctx, target, s, progress); err != nil {
		return "", err
	}
	if err := b.restoreKeys(ctx, target); err != nil {
		return "", fmt.Errorf("restore the catalog: %w", err)
	}
	return target.ClusterID(), target.Finish(ctx, func(r catalog.Reader, batch *catalog.Batch) error {
		return log.SkipProducerIDs(ctx, r, batch)
	})
}

func (b *Backup) restoreFiles(ctx context.Context, target *files.Restoration, s store.Store, progress *Progress) error {
	// A file's last piece stands for all of it.
	origins := map[string]string{}
	for _, f := range b.manifest.Files {
		origins[f.Name] = f.pieceName(f.Pieces[len(f.Pieces)-1])
	}
	kept, err := target.Resume(ctx, origins)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(b.manifest.Files), func(f file) bool { return kept[f.Name] })
	var needed int64
	for _, f := range missing {
		needed += f.Size
	}
	if space, err := s.Space(); err != nil {
		return err
	} else if space.TotalBytes > 0 && space.FreeBytes < needed {
		return fmt.Errorf("%w: %s has %d MB free, and the restore needs %d MB", store.ErrFull, s, space.FreeBytes>>20, needed>>20+1)
	}
	progress.Total.Add(needed)
	return inParallel(ctx, missing, func(ctx context.Context, f *file) error {
		return target.Write(ctx, f.Name, origins[f.Name], func(w io.Writer) error { return b.writeFile(ctx, io.MultiWriter(w, progress), *f) })
	})
}

func (b *Backup) restoreKeys(ctx context.Context, target *files.Restoration) error {
	return b.archive.read(ctx, b.manifest.Run.in(keysFolder), func(r io.Reader) error {
		var entries []catalog.Entry
		bytes := 0
		for e, err := range readKeys(r) {
			if err != nil {
				return err
			}
			if strings.HasPrefix(e.Key, brokersPrefix) || strings.HasPrefix(e.Key, snapshotPrefix) {
				continue
			}
			entries, bytes = append(entries, e), bytes+len(e.Key)+len(e.Value)
			if len(entries) == keysPerCommit || bytes >= maxBytesPerCommit {
				if err := target.Put(ctx, entries); err != nil {
					return err
				}
				entries, bytes = nil, 0
			}
		}
		return target.Put(ctx, entries)
	})
}
