package pebble_test

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/penstock-io/penstock/internal/catalog/pebble"
	"github.com/penstock-io/penstock/internal/check"
)

// Opening moves to a new manifest. A disk may keep any of a folder's unsynced changes without the others.
func TestPowerLossWhileOpeningLosesNothing(t *testing.T) {
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	c := open(t, "db", disk)
	check.Must(put(t, c, "kept"))
	check.OK(t, c.Close())
	check.OK(t, open(t, "db", disk).Close()) // which moves the key from the log to a file that only the manifest names

	var mu sync.Mutex
	var remains []*vfs.MemFS
	watched := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < 8 && op.Kind.ReadOrWrite() == errorfs.OpIsWrite; i++ {
			left := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random})
			if op.Kind == errorfs.OpRemove {
				_ = left.Remove(op.Path) // if the file is among what was kept
			}
			remains = append(remains, left)
		}
		return nil
	}))
	check.OK(t, open(t, "db", watched).Close())

	check.Equal(t, "there were many writes", len(remains) > 40, true)
	for _, left := range remains {
		c, err := pebble.Open("db", pebble.Options{FS: left})
		check.OK(t, err)
		check.Equal(t, "the key is there", exists(t, c, "kept"), true)
		check.OK(t, c.Close())
	}
}
