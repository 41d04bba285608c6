package pebble_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/catalog/pebble"
	"github.com/penstock-io/penstock/internal/check"
)

func TestContract(t *testing.T) {
	catalogtest.Contract(t, func(t *testing.T) catalog.Catalog { return open(t, t.TempDir(), nil) })
}

func open(t *testing.T, dir string, fs vfs.FS) *pebble.Catalog {
	c := check.Must(pebble.Open(dir, pebble.Options{FS: fs}))
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func put(t *testing.T, c catalog.Catalog, key string) (catalog.Version, error) {
	var b catalog.Batch
	b.Put(key, []byte(key))
	return c.Commit(t.Context(), &b)
}

func exists(t *testing.T, c catalog.Catalog, key string) bool {
	return check.Must(catalog.GetOne(t.Context(), c, key)).Exists()
}

// onLogSync runs hook, while armed, before each sync of Pebble's log.
func onLogSync(armed *atomic.Bool, hook func() error) vfs.FS {
	return errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		syncing := op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
		if armed.Load() && syncing && strings.HasSuffix(op.Path, ".log") {
			return hook()
		}
		return nil
	}))
}

func TestCommitsAndVersionsSurvivePowerLoss(t *testing.T) {
	disk := vfs.NewCrashableMem()
	before := check.Must(put(t, open(t, "db", disk), "a"))

	c := open(t, "db", disk.CrashClone(vfs.CrashCloneCfg{}))
	check.Equal(t, "a exists", exists(t, c, "a"), true)
	check.Equal(t, "versions go on", check.Must(put(t, c, "b")) > before, true)
}

func TestReadersDoNotSeeABatchUntilItIsSynced(t *testing.T) {
	var armed atomic.Bool
	syncing, proceed, done := make(chan struct{}), make(chan struct{}), make(chan error)
	c := open(t, "db", onLogSync(&armed, func() error {
		armed.Store(false)
		close(syncing)
		<-proceed
		return nil
	}))
	armed.Store(true)
	go func() {
		_, err := put(t, c, "a")
		done <- err
	}()
	<-syncing
	during := exists(t, c, "a")
	close(proceed)
	check.OK(t, <-done)
	check.Equal(t, "seen during the sync", during, false)
	check.Equal(t, "seen after it", exists(t, c, "a"), true)
}

func TestAFailedSyncIsNeverSeenAndEndsWriting(t *testing.T) {
	var armed atomic.Bool
	c := open(t, "db", onLogSync(&armed, func() error { return errors.New("disk fault") }))
	check.Must(put(t, c, "before"))

	armed.Store(true)
	_, err := put(t, c, "lost")
	check.Is(t, err, catalog.ErrUnavailable)
	armed.Store(false)
	_, err = put(t, c, "after")
	check.Is(t, err, catalog.ErrUnavailable)
	check.Equal(t, "the earlier batch is seen", exists(t, c, "before"), true)
	check.Equal(t, "the lost batch is seen", exists(t, c, "lost"), false)
}
