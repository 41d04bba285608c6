package table

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func (f *fixture) usedBytes() (bytes int64) {
	// A file may be deleted during the walk, and then takes no space.
	_ = filepath.WalkDir(f.faultyStore.Path(""), func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

// fillDisk returns a fixture whose table lags by megabytes and whose store is just under its reserve.
func fillDisk(t *testing.T, leads *atomic.Bool) *fixture {
	f := newFixture(t, Config{TailBytes: 256 << 10, TailAge: time.Second, Leads: func(string) bool { return leads.Load() }}, 4)
	for i := range int32(40) {
		f.send(i%4, `,"pad":"`+strings.Repeat("x", 20_000)+`"`, "1", "2", "3")
	}
	f.alter("table.format", "json")
	size := f.usedBytes() + f.Files.ReserveBytes() - 512<<10
	f.faultyStore.SetSpace(func() store.Space { return store.Space{TotalBytes: size, FreeBytes: size - f.usedBytes()} })
	check.Is(t, f.Files.MeasureRoom(), store.ErrFull)
	return f
}

func (f *fixture) awaitRoom() {
	check.Eventually(f.t, "there is room", func() bool { return !f.Files.LowOnSpace() })
}

func TestALaggingTableLetsRetentionFreeAFullDisk(t *testing.T) {
	var leads atomic.Bool
	f := fillDisk(t, &leads)
	f.alter("retention.ms", "1")
	f.retain()
	check.Is(t, f.Files.MeasureRoom(), store.ErrFull)

	// Stop the table part of the way, as a small reserve would.
	var puts atomic.Int32
	f.onPut(func() storetest.Fault {
		if puts.Add(1) > 7 {
			return storetest.Fail
		}
		return storetest.None
	})
	leads.Store(true)
	f.awaitRoom()
	s, _ := f.state()
	for _, written := range s.Written {
		check.Equal(t, "every partition has left the oldest segments", written.Offset > 0, true)
	}

	f.faultyStore.Inject(nil)
	f.awaitWriteOut()
	f.verify()
}

func TestDeletingATopicFreesAFullDiskThoughItsTableCannotWrite(t *testing.T) {
	var leads atomic.Bool
	f := fillDisk(t, &leads)
	var refused atomic.Bool
	f.onPut(func() storetest.Fault {
		refused.Store(true)
		return storetest.Fail
	})
	leads.Store(true)
	check.Eventually(t, "a write-out fails", refused.Load)
	check.OK(t, f.Topics.Delete(t.Context(), f.topic.ID))
	f.awaitRoom()
}
