package catalogtest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
)

// versionsRise has writers put and delete one key without checking it.
func versionsRise(t *testing.T, c catalog.Catalog) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			var newest catalog.Version
			for round := range 40 {
				var b catalog.Batch
				if b.Put("a", nil); round%4 == 3 {
					b.Delete("a")
				}
				newest = max(newest, check.Must(c.Commit(t.Context(), &b)))
				e := get(t, c, "a")
				if e.Exists() && e.Version < newest {
					t.Errorf("version %d followed %d", e.Version, newest)
				}
				newest = max(newest, e.Version)
			}
		})
	}
	wg.Wait()
}

// crossedWriters move units between accounts. Each locks only one of the two
// that it checks, and writes further keys that it neither locks nor checks.
func crossedWriters(t *testing.T, c catalog.Catalog) {
	const accounts, writers, rounds = 5, 6, 25
	var want [writers][accounts]int
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(writer)))
			for range rounds {
				order := random.Perm(accounts)
				from, to := "account/"+strconv.Itoa(order[0]), "account/"+strconv.Itoa(order[1])
				_, err := catalog.Update(t.Context(), c, []string{from}, func(r catalog.Reader, b *catalog.Batch) error {
					entries, err := r.Get(t.Context(), from, to)
					for i, e := range entries {
						balance, _ := strconv.Atoi(string(e.Value)) // absent is zero
						b.Check(e.Key, e.Version)
						b.Put(e.Key, []byte(strconv.Itoa(balance+2*i-1)))
						b.Put("note/"+strconv.Itoa(order[2+i]), nil)
					}
					return err
				})
				if err != nil {
					t.Error(err)
					return
				}
				want[writer][order[0]]--
				want[writer][order[1]]++
			}
		})
	}
	wg.Wait()
	for account := range accounts {
		balance, key := 0, "account/"+strconv.Itoa(account)
		for _, moved := range want {
			balance += moved[account]
		}
		check.Equal(t, key, string(get(t, c, key).Value), strconv.Itoa(balance))
	}
}

func largeBatch(t *testing.T, c catalog.Catalog) {
	keys := make([]string, 20_000)
	var b catalog.Batch
	for i := range keys {
		keys[i] = fmt.Sprintf("k/%05d", i)
		b.Check(keys[i], catalog.Absent)
		b.Put(keys[i], []byte(keys[i]))
	}
	version := check.Must(c.Commit(t.Context(), &b))
	scanned := check.Must(c.Scan(t.Context(), catalog.Prefix("k/")))
	check.Equal(t, "keys scanned", len(scanned), len(keys))
	check.Equal(t, "keys within a limit", len(check.Must(c.Scan(t.Context(), catalog.Range{Limit: 3000}))), 3000)
	for i, e := range check.Must(c.Get(t.Context(), keys...)) {
		check.Same(t, "entry", e, catalog.Entry{Key: keys[i], Value: []byte(keys[i]), Version: version})
		check.Same(t, "scanned entry", scanned[i], e)
	}

	check.Must(c.CommitLocked(t.Context(), keys[:1], func(_ catalog.Reader, b *catalog.Batch) error {
		for _, key := range keys {
			b.Check(key, version)
			b.Delete(key)
		}
		return nil
	}))
	check.Equal(t, "keys left", len(check.Must(c.Scan(t.Context(), catalog.Range{}))), 0)
}
