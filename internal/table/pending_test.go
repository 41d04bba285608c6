package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log/logtest"
)

// Write-outs of every size fall inside, between and after transactions, while retention frees all that it may.
func TestRowsJoinATableWhenTheirTransactionCommits(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t, manual(), 2, withTable, "retention.ms=0")
			producers, open := make([]logtest.Producer, 4), make([]map[string]string, 4)
			for i := range producers {
				producers[i], open[i] = logtest.Producer{To: f.topic, Partition: int32(i % 2), Origin: batch.Origin{ProducerID: int64(i)}}, map[string]string{}
			}
			end := func(i int, commit bool) {
				if f.End(&producers[i], commit); commit {
					maps.Copy(f.want, open[i])
				}
				clear(open[i])
			}
			for step := range 150 {
				switch i := random.IntN(4); random.IntN(8) {
				case 0, 1, 2:
					// Each producer's rows need a column of their own.
					value := fmt.Sprintf(`{"n":%d,"of%d":true}`, step, i)
					offset := f.Send(&producers[i], batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)})
					open[i][fmt.Sprintf("%d/%d", i%2, offset)] = fmt.Sprint(step)
				case 3:
					end(i, random.IntN(3) > 0)
				case 4:
					f.produce(int32(i%2), 2)
				case 5, 6:
					check.OK(t, f.writeOut(1<<random.IntN(12)))
					f.retain()
				case 7:
					f.verify()
				}
			}
			for i := range producers {
				end(i, true)
			}
			check.OK(t, f.writeOut(1<<20))
			f.verify()
			s, _ := f.state()
			check.Equal(t, "pending stretches", len(s.Pending), 0)
		})
	}
}
