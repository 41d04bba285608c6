package files

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// caching is a broker whose store has no paths.
type caching struct {
	*broker
	downloads atomic.Int32
}

func (g *ground) startCaching(folder string, files int) *caching {
	c := &caching{broker: g.start(patient, func(cfg *Config) {
		cfg.Store, cfg.CacheDir, cfg.CacheBytes = struct{ store.Store }{g.store}, folder, int64(files*len(content))
	})}
	g.store.Inject(func(op storetest.Op, _ string) storetest.Fault {
		if op == storetest.Read {
			c.downloads.Add(1)
		}
		return storetest.None
	})
	return c
}

// borrow returns a loan whose files have all been read.
func (c *caching) borrow(files ...File) *Loan {
	loan := check.Must(c.Borrow(c.t.Context(), files))
	for _, f := range files {
		if got := string(check.Must(os.ReadFile(check.Must(loan.Path(c.t.Context(), f))))); got != content {
			c.t.Errorf("the copy of %s has %q", f.Name(), got)
		}
	}
	return loan
}

func (c *caching) use(files ...File) { c.borrow(files...).Return() }

func (c *caching) expectCopies(downloads int32, files ...File) {
	c.t.Helper()
	var want []string
	for _, f := range files {
		want = append(want, c.cache.path(f.ID))
	}
	check.Same(c.t, "copies", check.Must(filepath.Glob(filepath.Join(c.LocalDir(), "*"))), want)
	check.Equal(c.t, "downloads", c.downloads.Load(), downloads)
}

func TestTheLeastRecentlyUsedCopyMakesWay(t *testing.T) {
	b := newGround(t).startCaching(t.TempDir(), 2)
	first, second, third := b.add(), b.add(), b.add()
	for _, f := range []File{first, second, first, third} {
		b.use(f)
	}
	b.expectCopies(3, first, third)

	loan := b.borrow(first, first)
	b.use(third)
	b.use(second)
	b.expectCopies(4, first, second) // the older one is in use
	loan.Return()
}

func TestALoanWaitsForRoom(t *testing.T) {
	b := newGround(t).startCaching(t.TempDir(), 2)
	first, second, third := b.add(), b.add(), b.add()
	_, err := b.Borrow(t.Context(), []File{first, second, third})
	check.Is(t, err, ErrCacheTooSmall)

	loan := b.borrow(first)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = b.Borrow(ctx, []File{second, third})
	check.Is(t, err, context.DeadlineExceeded)

	var waiter sync.WaitGroup
	waiter.Go(func() { b.use(second, third) })
	check.Eventually(t, "it waits", func() bool { return len(b.cache.admitting) == 1 })
	b.use() // a query of no files does not
	b.expectCopies(1, first)
	loan.Return()
	waiter.Wait()
	b.expectCopies(3, second, third)
}

func TestConcurrentUsersShareOneDownload(t *testing.T) {
	b := newGround(t).startCaching(t.TempDir(), 1)
	f := b.add()
	var users sync.WaitGroup
	for range 16 {
		users.Go(func() { b.use(f) })
	}
	users.Wait()
	b.expectCopies(1, f)
}

func TestLoansContendWithinTheBound(t *testing.T) {
	const room = 4
	b := newGround(t).startCaching(t.TempDir(), room)
	var all []File
	for range 3 * room {
		all = append(all, b.add())
	}
	var users sync.WaitGroup
	for seed := range uint64(8) {
		users.Go(func() {
			random, files := rand.New(rand.NewPCG(1, seed)), slices.Clone(all)
			for range 50 {
				random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
				b.use(files[:1+random.IntN(room)]...)
			}
		})
	}
	users.Wait()
	check.Equal(t, "copies", len(check.Must(os.ReadDir(b.LocalDir()))), room)
}

func TestOnlySoundCopiesAreUsed(t *testing.T) {
	b := newGround(t).startCaching(t.TempDir(), 3)
	sound, damaged, long := b.add(), b.add(), b.add()
	check.OK(t, os.WriteFile(b.ground.store.Path(damaged.Name()), []byte("ten bites."), 0o600))
	check.OK(t, os.WriteFile(b.ground.store.Path(long.Name()), []byte(content+content), 0o600))
	loan := check.Must(b.Borrow(t.Context(), []File{damaged, long}))
	for _, f := range []File{damaged, long} {
		_, err := loan.Path(t.Context(), f)
		check.Is(t, err, codec.ErrDamaged)
	}
	loan.Return()
	b.expectCopies(2)

	b.use(sound)
	check.OK(t, os.Truncate(b.cache.path(sound.ID), 3))
	b.use(sound)
	check.OK(t, os.RemoveAll(b.LocalDir()))
	b.use(sound)
	b.expectCopies(5, sound)
}

func TestCopiesOutlastARestart(t *testing.T) {
	g, folder := newGround(t), t.TempDir()
	b := g.startCaching(folder, 3)
	first, second, third := b.add(), b.add(), b.add()
	b.use(first, second, third)
	check.OK(t, b.Close(t.Context()))
	check.OK(t, os.WriteFile(b.cache.path(third.ID), []byte("ten bites."), 0o600))
	check.OK(t, os.WriteFile(b.cache.path(first.ID)+partialSuffix, nil, 0o600))
	foreign := filepath.Join(folder, "notes.partial")
	check.OK(t, os.WriteFile(foreign, nil, 0o600))

	b = g.startCaching(folder, 2)
	check.OK(t, os.Remove(foreign))
	b.expectCopies(0, second, third)
	b.use(second, third)
	b.expectCopies(1, second, third)
}

func TestCopiesOfDeadFilesGo(t *testing.T) {
	g := newGround(t)
	b, other := g.startCaching("", 0), g.start(patient)
	live, dead, inUse := other.add(), other.add(), other.add()
	b.use(live, dead)
	loan := b.borrow(inUse)
	other.remove(dead)
	other.remove(inUse)
	check.OK(t, b.cache.prune(t.Context(), g.catalog))
	b.expectCopies(3, live, inUse)
	loan.Return()

	check.OK(t, b.Close(t.Context()))
	_, err := os.Stat(b.LocalDir())
	check.Is(t, err, os.ErrNotExist)
}
