package crash

import (
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// disks are what a machine keeps through a power loss.
type disks struct {
	store   store.Directory
	catalog *vfs.MemFS
	made    sync.Map // the names of all files that were ever begun in the store
	flaw
}

// flaw stands for a sync taken out of the code.
type flaw struct {
	skipsStoreSync   func(op storetest.Op, name string) bool
	skipsCatalogSync bool
}

// power supplies one run of a machine, and fails just before some write or sync
// to either disk. The catalog goes on in memory, so that the machine can be shut
// down, but what it does from then on is in vain.
type power struct {
	disks  *disks
	store  *storetest.Faulty
	fs     vfs.FS
	random *rand.Rand

	underLoad atomic.Bool
	armed     atomic.Bool
	opsLeft   atomic.Int64
	cutting   sync.Once
	off       chan struct{}
	err       error // of cutting it
}

func switchOn(d *disks, random *rand.Rand) *power {
	p := &power{disks: d, store: storetest.NewFaulty(d.store), fs: d.catalog, random: random, off: make(chan struct{})}
	p.store.Inject(func(op storetest.Op, name string) storetest.Fault {
		if op != storetest.Read {
			p.step()
		}
		if op == storetest.Put || op == storetest.CreateSegment {
			d.made.Store(name, true)
		}
		if d.skipsStoreSync != nil && d.skipsStoreSync(op, name) {
			return storetest.SkipSync
		}
		return storetest.None
	})
	if d.skipsCatalogSync {
		p.fs = unsyncedLog{p.fs, &p.underLoad}
	}
	p.fs = errorfs.Wrap(p.fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			p.step()
		}
		return nil
	}))
	return p
}

// failAfter lets that many more operations begin.
func (p *power) failAfter(ops int) {
	p.opsLeft.Store(int64(ops))
	p.armed.Store(true)
}

func (p *power) step() {
	if p.armed.Load() && p.opsLeft.Add(-1) < 0 {
		p.cut()
	}
}

// cut holds up every operation that comes meanwhile, so both disks stop at one moment.
func (p *power) cut() {
	p.cutting.Do(func() {
		close(p.off)
		// Each disk keeps none, some or all of what was not synced.
		luck := p.random
		if p.random.IntN(2) == 0 {
			luck = nil
		}
		p.err = p.store.PowerLoss(luck)
		p.disks.catalog = p.disks.catalog.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * p.random.IntN(3), RNG: p.random})
	})
}

func (p *power) isOff() bool {
	select {
	case <-p.off:
		return true
	default:
		return false
	}
}

// unsyncedLog is a file system on which syncing Pebble's log does nothing once
// skipping is set. Any sooner, and a machine might refuse to start instead of losing records.
type unsyncedLog struct {
	vfs.FS
	skipping *atomic.Bool
}

func (fs unsyncedLog) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.Create(name, category)
	if err == nil && strings.HasSuffix(name, ".log") {
		f = unsyncedFile{f, fs.skipping}
	}
	return f, err
}

type unsyncedFile struct {
	vfs.File
	skipping *atomic.Bool
}

func (f unsyncedFile) SyncData() error { return f.Sync() }

func (f unsyncedFile) Sync() error {
	if f.skipping.Load() {
		return nil
	}
	return f.File.Sync()
}
