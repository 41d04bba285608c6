package table

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestATailIsWrittenOutBySizeOrAge(t *testing.T) {
	for name, config := range map[string]Config{"size": {TailBytes: smallTails, TailAge: never}, "age": {TailAge: eager().TailAge}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, config, 1, withTable)
			f.produce(0, 500)
			check.OK(t, f.tables.Admit(t.Context(), f.topic, smallTails))
			f.awaitWriteOut()
			f.verify()
		})
	}
}

func TestAWriteOutMayEndInsideABatch(t *testing.T) {
	f := newFixture(t, manual(), 3, withTable)
	f.addFiles(1)
	for partition := range int32(3) {
		f.produce(partition, 20)
	}
	for f.info().TailRows > 0 {
		check.OK(t, f.writeOut(170))
		f.verify()
	}
	check.Equal(t, "there are more files than batches", f.info().Files > 4, true)
}

func TestAFaultyCommitTakesEffectOnce(t *testing.T) {
	for name, fault := range map[string]catalogtest.Fault{"failed": catalogtest.Fail, "reply lost": catalogtest.LoseReply} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, manual(), 1, withTable)
			var commits, faults atomic.Int32
			f.onCommit(func() catalogtest.Fault {
				if commits.Add(1)%2 == 0 {
					return catalogtest.None
				}
				faults.Add(1)
				return fault
			})
			f.addFiles(8)
			f.verify()
			check.Equal(t, "merged", check.Must(f.merge()), true)
			f.verify()
			check.Equal(t, "files", f.storedFiles(), 1)
			check.Equal(t, "faults were injected", faults.Load() >= 5, true)
		})
	}
}

func TestAFailedFileLosesNothing(t *testing.T) {
	for name, fault := range map[string]storetest.Fault{"failed": storetest.Fail, "reply lost": storetest.LoseReply} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, manual(), 1, withTable)
			f.addFiles(1)
			f.onPut(func() storetest.Fault { return fault })
			f.produce(0, 5)
			check.Is(t, f.writeOut(1<<20), storetest.ErrInjected)
			f.verify()

			f.send(0, `,"added":1`, "-1")
			_, err := f.snapshot()
			check.Is(t, err, storetest.ErrInjected)
			check.Equal(t, "the error says where the rows are", strings.Contains(err.Error(), "topics.events"), true)

			f.faultyStore.Inject(nil)
			f.verify()
			check.Equal(t, "files", f.storedFiles(), 2)
		})
	}
}

// interrupt runs rival just before the next Parquet file is written.
func (f *fixture) interrupt(rival func()) {
	f.onPut(func() storetest.Fault {
		f.faultyStore.Inject(nil)
		rival()
		return storetest.None
	})
}

func TestOfTwoBrokersWritingOutOneWins(t *testing.T) {
	f := newFixture(t, manual(), 1, withTable)
	f.addFiles(1)
	f.produce(0, 5)
	other := *f
	other.tables = f.open(manual())
	f.interrupt(func() { check.OK(t, other.writeOut(40)) })
	check.OK(t, f.writeOut(1<<20))
	f.verify()
	check.Equal(t, "the loser's rows are in the tail", f.info().TailRows > 0, true)
	check.Equal(t, "files", f.storedFiles(), 2)
}

func TestAWriteOutDoesNotReviveADroppedTable(t *testing.T) {
	f := newFixture(t, manual(), 1, withTable)
	f.produce(0, 5)
	f.interrupt(func() { check.OK(t, f.Topics.Delete(t.Context(), f.topic.ID)) })
	check.OK(t, f.writeOut(1<<20))
	check.Equal(t, "tables", len(f.list()), 0)
	check.Equal(t, "files", f.storedFiles(), 0)
}

// Write-outs, merges and retention race with the queries here, on two brokers'
// upkeep at once, with faults, and are cut short by each restart.
func TestEveryRowIsThereOnceWhateverHappens(t *testing.T) {
	f := newGround(t)
	var mu sync.Mutex
	faults, injected := rand.New(rand.NewPCG(1, 1)), 0
	roll := func() int {
		mu.Lock()
		defer mu.Unlock()
		if faults.IntN(6) > 0 {
			return 0
		}
		injected++
		return 1 + faults.IntN(2) // Fail or LoseReply
	}
	f.onPut(func() storetest.Fault { return storetest.Fault(roll()) })
	f.onCommit(func() catalogtest.Fault { return catalogtest.Fault(roll()) })

	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f.start(t, eager())
			f.open(eager())
			if f.topic == nil {
				f.topic = f.Topic(events, 4, withTable, "retention.bytes=0")
			}
			random := rand.New(rand.NewPCG(seed, 0))
			for step := range 30 {
				if partition := random.Int32N(4); random.IntN(8) == 0 {
					f.send(partition, fmt.Sprintf(`,"f%d":%d`, seed, step), "0.5")
				} else {
					f.produce(partition, 1+random.IntN(100))
				}
				if snapshot, err := f.snapshot(); err != nil {
					check.Is(t, err, storetest.ErrInjected)
				} else {
					f.compare(snapshot.Sources[events], f.want)
					snapshot.Close()
				}
			}
		})
	}

	f.start(t, eager())
	check.Eventually(t, "only merged files are left", func() bool {
		info := f.info()
		return info.TailRows == 0 && info.Files < 8 && f.storedFiles() == info.Files && f.logBytes() == 0
	})
	f.verify()
	f.tables.Close()
	check.Equal(t, "faults were injected", injected > 0, true)
}
