// Package crash cuts the power to a broker's store and catalog at random points
// while producers, consumers and upkeep run. After each loss, every record that
// was acknowledged or read must appear once, in order and at its offset, in the
// log and in the table.
//
// A seed fixes what is sent, after how many disk operations the power fails, and
// how the unsynced bytes fare. The scheduler still chooses the interleaving.
package crash

import (
	"flag"
	"fmt"
	"path"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// A history is read in full after each round, so many short ones cost less than a long one.
const roundsPerHistory = 20

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	rounds    = flag.Int("rounds", 200, "how many times the power fails under load")
)

func TestPowerLossLosesNothingThatWasAcknowledged(t *testing.T) {
	made, records := map[string]int{}, 0
	for i := range uint64(max(1, *rounds/roundsPerHistory)) {
		t.Run(fmt.Sprint("seed ", *firstSeed+i), func(t *testing.T) {
			h := newHistory(t, *firstSeed+i, flaw{})
			check.OK(t, h.run(t.Context(), roundsPerHistory))
			for _, l := range h.ledgers {
				records += len(l.promised)
			}
			for name := range h.disks.made.Range {
				made[path.Dir(name.(string))]++
			}
		})
	}
	t.Logf("%d records; files made: %v", records, made)
	for folder, work := range map[string]string{"log": "append", "index": "fold", "tables": "table write-out"} {
		if made[folder] == 0 {
			t.Errorf("no %s took place", work)
		}
	}
}

func TestARemovedSyncIsCaught(t *testing.T) {
	in := func(folder string, skipped storetest.Op) flaw {
		return flaw{skipsStoreSync: func(op storetest.Op, name string) bool { return op == skipped && path.Dir(name) == folder }}
	}
	for name, removed := range map[string]flaw{
		"of a segment":         in("log", storetest.Sync),
		"of an index file":     in("index", storetest.Put),
		"of a table's file":    in("tables", storetest.Put),
		"of the catalog's log": {skipsCatalogSync: true},
	} {
		t.Run(name, func(t *testing.T) {
			// It stops at the first loss, which is usually in the first few rounds.
			err := newHistory(t, *firstSeed, removed).run(t.Context(), 5*roundsPerHistory)
			t.Log(err)
			check.Is(t, err, errLost)
		})
	}
}
