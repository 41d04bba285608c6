package backup

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestARestoreLeavesOutWhatBelongedToRunningBrokers(t *testing.T) {
	from, shelf := newSite(t).start(), newShelf(t)
	write := func() files.ID {
		return check.Must(from.files.Write(t.Context(), files.Segment, storetest.Fill(content(0, 100)))).ID
	}
	open, spent := write(), write()
	from.commit(func(c *files.Change) {
		c.Extend(open, 50, 10)
		c.Extend(spent, 50, 10)
		c.Release(spent, 10)
		c.Put("c/b/1", nil)
		for i := range 2*keysPerCommit + 1 {
			c.Put(fmt.Sprint("x/", i), nil)
		}
	})
	from.remove(from.add(1))
	shelf.take(from, Options{})
	shelf.take(from, Options{})

	to := shelf.restore(Newest)
	to.expect(from.state())
	var keys []string
	for _, e := range check.Must(to.catalog.Scan(t.Context(), catalog.Range{End: "x/"})) {
		keys = append(keys, e.Key)
	}
	check.Same(t, "keys", keys, []string{"f/identity", "f/last-writer", "f/live/" + open.String(), "l/producer-ids"})
	check.Equal(t, "the segment is open", check.Must(files.ReadUsage(t.Context(), to.catalog, open)).Open, false)

	to.start().sweep()
	to.expect(from.state())
	check.Equal(t, "new names are unused", to.add(2).ID.Writer > open.Writer, true)
	mixed := &site{t: t, catalog: to.catalog, store: from.store}
	check.Is(t, mixed.tryStart(), files.ErrMismatch)
}

func TestARestoreRefusesWhatIsNotEmpty(t *testing.T) {
	from, shelf := newSite(t).start(), newShelf(t)
	f := from.add(1)
	shelf.take(from, Options{})
	want := from.state()

	strayKey, strayFile, empty := newSite(t), newSite(t), newSite(t)
	var b catalog.Batch
	b.Put("k", nil)
	check.Must(strayKey.catalog.Commit(t.Context(), &b))
	check.OK(t, strayFile.store.Put(t.Context(), f.Name(), storetest.Fill(nil)))
	for _, to := range []*site{
		from, shelf.restore(1), strayKey, strayFile,
		{catalog: from.catalog, store: empty.store},
		{catalog: empty.catalog, store: from.store},
	} {
		check.Is(t, shelf.tryRestore(1, to), files.ErrNotEmpty)
	}
	from.expect(want)
	empty.start()
}

func TestARestoreMayFailAtAnyStep(t *testing.T) {
	from, shelf := newSite(t).start(), newShelf(t)
	from.add(1)
	dropped := from.add(2)
	shelf.take(from, Options{})
	older := from.state()
	from.remove(dropped)
	from.add(3)
	shelf.take(from, Options{})

	for step, failed := int64(1), true; failed; step++ {
		to := newSite(t)
		var calls atomic.Int64
		to.catalog.Inject(func(*catalog.Batch) catalogtest.Fault {
			return faultIf(calls.Add(1) == step, catalogtest.Fail)
		})
		to.store.Inject(func(storetest.Op, string) storetest.Fault {
			return faultIf(calls.Add(1) == step, storetest.LoseReply)
		})
		if failed = shelf.tryRestore(2, to) != nil; !failed {
			continue
		}
		to.catalog.Inject(nil)
		to.store.Inject(nil)
		if step > 1 { // the first claims the catalog
			check.Is(t, to.tryStart(), files.ErrRestoring)
		}
		check.OK(t, shelf.tryRestore(1, to))
		check.Equal(t, "files", len(storetest.Sizes(t, to.store, "tables")), 2)
		to.start().sweep()
		to.expect(older)
	}
}

func faultIf[Fault ~int](now bool, fault Fault) (none Fault) {
	if now {
		return fault
	}
	return none
}

func TestAnInterruptedRestoreKeepsTheFilesThatItFinished(t *testing.T) {
	from, shelf, to := newSite(t).start(), newShelf(t), newSite(t)
	from.add(1)
	cutShort := from.add(2)
	shelf.take(from, Options{})
	to.catalog.Inject(func(b *catalog.Batch) catalogtest.Fault {
		return faultIf(len(b.Writes) > 0 && strings.HasPrefix(b.Writes[len(b.Writes)-1].Key, "x/"), catalogtest.LoseReply)
	})
	check.Is(t, shelf.tryRestore(1, to), catalogtest.ErrInjected)
	to.catalog.Inject(nil)
	check.OK(t, os.Truncate(to.store.Path(cutShort.Name()), 1))

	var progress Progress
	check.Must(shelf.open(1).Restore(t.Context(), to.catalog, to.store, &progress))
	check.Equal(t, "bytes copied the second time", progress.Done.Load(), fileBytes)
	to.expect(from.state())
}

func TestARestoreThatWasOvertakenStops(t *testing.T) {
	to := newSite(t)
	first := check.Must(files.BeginRestore(t.Context(), to.catalog, to.store))
	check.Must(files.BeginRestore(t.Context(), to.catalog, to.store))
	check.Is(t, first.Finish(t.Context(), func(catalog.Reader, *catalog.Batch) error { return nil }), catalog.ErrConflict)
	check.Is(t, to.tryStart(), files.ErrRestoring)
}

func TestARestoreChecksForRoomFirst(t *testing.T) {
	from, shelf, to := newSite(t).start(), newShelf(t), newSite(t)
	from.add(1)
	shelf.take(from, Options{})
	to.store.SetSpace(func() store.Space { return store.Space{FreeBytes: fileBytes - 1, TotalBytes: fileBytes} })
	check.Is(t, shelf.tryRestore(1, to), store.ErrFull)
}

func TestDamageIsNeverRestored(t *testing.T) {
	from := newSite(t).start()
	from.add(1)
	for name, damage := range map[string]func(path string){
		"a flipped bit": func(path string) { flipBit(t, path) },
		"a lost end":    func(path string) { check.OK(t, os.Truncate(path, 20)) },
		"a lost file":   func(path string) { check.OK(t, os.Remove(path)) },
	} {
		for _, folder := range []string{manifestsFolder, keysFolder, piecesFolder} {
			t.Run(name+" in "+folder, func(t *testing.T) {
				shelf, to := newShelf(t), newSite(t)
				shelf.take(from, Options{})
				damage(shelf.path(1, folder))
				b, err := shelf.archive().Open(t.Context(), 1)
				if err == nil {
					check.Is(t, b.Verify(t.Context(), new(Progress)), codec.ErrDamaged)
					_, err = b.Restore(t.Context(), to.catalog, to.store, new(Progress))
				}
				check.Equal(t, "it is found to be lost", isLost(err), true)
				if to.tryStart() == nil {
					to.expect(nil)
				}
			})
		}
	}
}

func TestAManifestCannotNameAFileOutsideTheStore(t *testing.T) {
	run := newRunID(time.Now())
	sound := file{Name: files.Table.Name(files.ID{}), Size: 1, Pieces: []piece{{Run: run, digest: digest{Size: 1}}}}
	check.OK(t, sound.check())
	stray := sound
	stray.Name = "../" + sound.Name
	check.Is(t, stray.check(), codec.ErrDamaged)
}

func TestANewerFormatIsRefused(t *testing.T) {
	shelf := newShelf(t)
	check.OK(t, shelf.archive().putEmpty(t.Context(), "archive/some-cluster.format-2"))
	_, err := OpenArchive(t.Context(), shelf.store)
	check.Is(t, err, codec.ErrFormatTooNew)
}

func TestASampleOfFormat1IsRestored(t *testing.T) {
	same := newSite(t).start()
	same.add(1)
	same.add(2)
	shelf := newShelf(t)
	check.OK(t, os.CopyFS(shelf.store.Path(""), os.DirFS("testdata/format-1")))
	check.Same(t, "backups", shelf.numbers(), []int{1, 2})
	shelf.restore(2).start().expect(same.state())
}
