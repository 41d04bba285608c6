package backup

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestOnlyNewBytesAreCopied(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	from.add(1)
	segment := check.Must(from.files.Write(t.Context(), files.Segment, storetest.Fill(content(2, 9000))))
	from.commit(func(c *files.Change) { c.Extend(segment.ID, 4000, 10) })
	first := from.state()
	check.Equal(t, "bytes at first", to.take(from, Options{}).NewBytes, fileBytes+4000)
	check.Equal(t, "bytes with no change", to.take(from, Options{}).NewBytes, 0)

	from.commit(func(c *files.Change) { c.Extend(segment.ID, 6000, 10) })
	from.add(3)
	check.Equal(t, "bytes after a segment grew", to.take(from, Options{}).NewBytes, fileBytes+2000)
	check.Equal(t, "bytes that the broker sent", from.sentBytes.Load(), 2*fileBytes+6000)
	check.Equal(t, "bytes of a full backup", to.take(from, Options{Full: true}).NewBytes, 2*fileBytes+6000)

	to.restore(1).expect(first)
	to.restore(3).expect(from.state())
	to.restore(Newest).expect(from.state())
}

func TestABackupKeepsItsFilesFromDeletion(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	f := from.add(1)
	want := from.state()
	from.beforeRange = func(string) error {
		from.remove(f)
		from.add(2)
		return from.files.Sweep(t.Context())
	}
	to.take(from, Options{})
	to.restore(Newest).expect(want)

	from.sweep()
	_, err := os.Stat(from.store.Path(f.Name()))
	check.Is(t, err, os.ErrNotExist)
}

func TestKeepDeletesOnlyWhatNoBackupNeeds(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	check.OK(t, to.archive().putEmpty(t.Context(), "keys/id_ed25519"))
	from.add(0)
	var states []map[string]string
	for seed := range byte(4) {
		f := from.add(1 + seed)
		to.take(from, Options{Keep: 2})
		states = append(states, from.state())
		from.remove(f)
	}
	check.Same(t, "backups", to.numbers(), []int{3, 4})
	check.Equal(t, "pieces", to.count(piecesFolder), 3)
	check.Equal(t, "keys, with a file that is not ours", to.count(keysFolder), 3)
	to.restore(3).expect(states[2])
	to.restore(4).expect(states[3])
	_, err := to.archive().Open(t.Context(), 2)
	check.Is(t, err, ErrNoBackup)
}

func TestAFailedBackupIsResumed(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	from.add(1)
	from.add(2)
	last, progress := from.add(3), new(Progress)
	from.beforeRange = func(name string) error {
		if name != last.Name() {
			return nil
		}
		check.Eventually(t, "the other files are copied", func() bool { return progress.Done.Load() == 2*fileBytes })
		return storetest.ErrInjected
	}
	_, err := to.archive().Take(t.Context(), from, Options{}, progress)
	check.Is(t, err, storetest.ErrInjected)
	check.Equal(t, "backups", len(to.numbers()), 0)

	from.beforeRange = nil
	check.Equal(t, "bytes copied the second time", to.take(from, Options{}).NewBytes, fileBytes)
	to.restore(Newest).expect(from.state())
}

func TestPowerMayFailAtAnyStepOfABackup(t *testing.T) {
	from := newSite(t).start()
	from.add(0)
	for step, failed := int64(1), true; failed; step++ {
		to, dropped := newShelf(t), from.add(1)
		to.take(from, Options{})
		states := map[int]map[string]string{1: from.state()}
		from.remove(dropped)
		added := from.add(2)
		states[2] = from.state()

		var calls atomic.Int64
		to.store.Inject(func(storetest.Op, string) storetest.Fault {
			switch calls.Add(1) - step {
			case 0:
				return storetest.SkipSync // the power fails in the middle of this call
			case 1:
				check.OK(t, to.store.PowerLoss(rand.New(rand.NewPCG(uint64(step), 0))))
			}
			return storetest.None
		})
		_, err := to.tryTake(from, Options{Keep: 1})
		failed = err != nil
		to = &shelf{t, storetest.NewFaulty(to.store.Directory)}

		check.Equal(t, "a backup is left", len(to.numbers()) > 0, true)
		for _, number := range to.numbers() {
			to.restore(number).expect(states[number])
		}
		to.take(from, Options{Keep: 1})
		to.restore(Newest).expect(states[2])
		for folder, want := range map[string]int{piecesFolder: 2, keysFolder: 1, manifestsFolder: 1, journalFolder: 0, runningFolder: 0} {
			check.Equal(t, "files in "+folder, to.count(folder), want)
		}
		from.remove(added)
	}
}

func TestALaterBackupTakesOver(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	first := from.add(1)
	var overtaken atomic.Bool
	from.beforeRange = func(string) (err error) {
		if !overtaken.Swap(true) {
			from.remove(first)
			from.add(2)
			_, err = to.tryTake(from, Options{Keep: 1})
		}
		return err
	}
	_, err := to.tryTake(from, Options{Keep: 1})
	check.Is(t, err, ErrTakenOver)
	check.Same(t, "backups", to.numbers(), []int{1})
	to.restore(1).expect(from.state())
}

func TestBackupsThatRaceLeaveOnlySoundOnes(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	to.take(from, Options{})
	for round := range byte(10) {
		f := from.add(round)
		var racing sync.WaitGroup
		for range 3 {
			racing.Go(func() { _, _ = to.tryTake(from, Options{Keep: 2}) })
		}
		racing.Wait()
		check.Equal(t, "a backup is left", len(to.numbers()) > 0, true)
		for _, number := range to.numbers() {
			check.OK(t, to.open(number).Verify(t.Context(), new(Progress)))
		}
		from.remove(f)
	}
}

func TestAMachineThatWasRolledBackSharesNothing(t *testing.T) {
	from, twin, to := newSite(t).start(), newSite(t), newShelf(t)
	var b catalog.Batch
	for _, e := range check.Must(from.catalog.Scan(t.Context(), catalog.Range{})) {
		b.Put(e.Key, e.Value)
	}
	check.Must(twin.catalog.Commit(t.Context(), &b))
	check.OK(t, os.CopyFS(twin.store.Path(""), os.DirFS(from.store.Path(""))))
	check.Equal(t, "the name of their different files", from.start().add(1).Name(), twin.start().add(2).Name())

	to.take(from, Options{})
	to.take(twin, Options{})
	to.restore(Newest).expect(twin.state())
}

func TestAnArchiveIsOneClusters(t *testing.T) {
	to := newShelf(t)
	to.take(newSite(t).start(), Options{})
	_, err := to.tryTake(to.restore(1).start(), Options{Keep: 1})
	check.Is(t, err, ErrOtherCluster)
	check.Same(t, "backups", to.numbers(), []int{1})
}

func TestAMissingPieceIsCopiedAgain(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	from.add(1)
	from.add(2)
	to.take(from, Options{})
	check.OK(t, os.Remove(to.path(1, piecesFolder)))
	check.Equal(t, "bytes copied", to.take(from, Options{}).NewBytes, fileBytes)
	to.restore(2).expect(from.state())
}

func TestADamagedManifestStopsDeletionAndNoBackup(t *testing.T) {
	from, to := newSite(t).start(), newShelf(t)
	from.add(1)
	to.take(from, Options{})
	flipBit(t, to.path(1, manifestsFolder))
	info, err := to.tryTake(from, Options{})
	check.Is(t, err, codec.ErrDamaged)
	check.Equal(t, "pieces", to.count(piecesFolder), 2)
	to.restore(info.Number).expect(from.state())

	infos, err := to.archive().List(t.Context())
	check.Is(t, err, codec.ErrDamaged)
	check.Same(t, "what can be listed", infos, []Info{info})
}

// noisyLine changes the files on their way.
type noisyLine struct {
	*site
	distort func(io.Reader) io.Reader
}

func (n noisyLine) FileRange(ctx context.Context, name string, position, size int64) (io.ReadCloser, error) {
	r, err := n.site.FileRange(ctx, name, position, size)
	return struct {
		io.Reader
		io.Closer
	}{n.distort(r), r}, err
}

func TestBytesThatDoNotArriveWholeFailTheBackup(t *testing.T) {
	from := newSite(t).start()
	from.add(1)
	for want, distort := range map[string]func(io.Reader) io.Reader{
		"stopped after 10 of":   func(r io.Reader) io.Reader { return io.LimitReader(r, 10) },
		"stopped after 1000 of": func(r io.Reader) io.Reader { return io.LimitReader(r, fileBytes) },
		"reset":                 func(io.Reader) io.Reader { return iotest.ErrReader(errors.New("reset")) },
		"changed on the way": func(r io.Reader) io.Reader {
			check.Must(io.CopyN(io.Discard, r, 4))
			return io.MultiReader(strings.NewReader("four"), r)
		},
	} {
		to := newShelf(t)
		if _, err := to.tryTake(noisyLine{from, distort}, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		check.Equal(t, "backups", len(to.numbers()), 0)
	}
}
