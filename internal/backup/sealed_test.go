package backup

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestASealedSegmentWithAGapIsBackedUp(t *testing.T) {
	ctx, keys := t.Context(), check.Must(seal.ParseKeys("keys", strings.Repeat("ab", 32)))
	c, d := keys.Catalog(catalogtest.New(t)), keys.Store(storetest.New(t)).(store.Directory)
	manager := check.Must(files.Open(ctx, files.Config{Catalog: c, Store: d, Interval: time.Hour, ReserveBytes: 1}))
	defer manager.Close(ctx)
	from := &site{t: t, files: manager, source: NewSource(SourceConfig{Catalog: c, Store: d, Files: manager, TempDir: t.TempDir()})}

	id, block := check.Must(manager.NewID(ctx)), d.BlockBytes()
	name, data := files.Segment.Name(id), content(1, block)
	segment := check.Must(d.CreateSegment(ctx, name, 1<<20))
	defer segment.Close(0)
	check.OK(t, errors.Join(segment.WriteAt([][]byte{data}, int64(block)), segment.Sync())) // the flush before it failed
	from.commit(func(c *files.Change) { c.Extend(id, int64(2*block), int64(block)) })

	shelf := storetest.New(t)
	_, err := check.Must(OpenArchive(ctx, shelf)).Take(ctx, from, Options{}, new(Progress))
	check.Is(t, err, ErrWouldBePlain)
	archive := check.Must(OpenSealedArchive(ctx, shelf, keys))
	check.Must(archive.Take(ctx, from, Options{}, new(Progress)))
	to := newSite(t)
	check.Must(check.Must(archive.Open(ctx, Newest)).Restore(ctx, to.catalog, to.store, new(Progress)))
	check.Same(t, "the segment", storetest.ReadAll(t, to.store, name, 0), append(make([]byte, block), data...))
}
