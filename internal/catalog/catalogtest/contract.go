package catalogtest

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
)

// Contract tests the promises of catalog.Catalog. open returns an empty one.
func Contract(t *testing.T, open func(*testing.T) catalog.Catalog) {
	for name, test := range map[string]func(*testing.T, catalog.Catalog){
		"a batch applies whole or not at all":     atomicBatch,
		"a version is never reused":               versionsAreUnique,
		"the last write to a key counts":          lastWriteCounts,
		"scans are in byte order and bounded":     scans,
		"a view does not move":                    stableView,
		"concurrent updates lose nothing":         concurrentUpdates,
		"of two crossed checks only one can hold": crossedChecks,
		"a slow writer gets its turn":             slowWriter,
		"a key's versions rise":                   versionsRise,
		"writers in any order do not deadlock":    crossedWriters,
		"a batch can be large":                    largeBatch,
		"an error from decide commits nothing":    decideFails,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func put(t *testing.T, c catalog.Catalog, key, value string) catalog.Version {
	t.Helper()
	var b catalog.Batch
	b.Put(key, []byte(value))
	return check.Must(c.Commit(t.Context(), &b))
}

func get(t *testing.T, r catalog.Reader, key string) catalog.Entry {
	t.Helper()
	return check.Must(catalog.GetOne(t.Context(), r, key))
}

func atomicBatch(t *testing.T, c catalog.Catalog) {
	version := put(t, c, "a", "1")
	for _, stale := range []catalog.Check{{Key: "a", Version: catalog.Absent}, {Key: "a", Version: version + 1}, {Key: "gone", Version: version}} {
		b := catalog.Batch{Checks: []catalog.Check{stale}}
		_, err := c.Commit(t.Context(), &b)
		check.Is(t, err, catalog.ErrConflict)
		b.Put("b", []byte("2"))
		b.Delete("a")
		_, err = c.Commit(t.Context(), &b)
		check.Is(t, err, catalog.ErrConflict)
	}
	check.Equal(t, "b exists", get(t, c, "b").Exists(), false)

	var b catalog.Batch
	b.Check("a", version)
	b.Check("b", catalog.Absent)
	b.Check("only checked", catalog.Absent)
	b.Delete("a")
	b.Put("b", nil)
	next := check.Must(c.Commit(t.Context(), &b))
	entries := check.Must(c.Get(t.Context(), "b", "a", "only checked", "b"))
	for i, want := range []catalog.Version{next, catalog.Absent, catalog.Absent, next} {
		check.Equal(t, "version of "+entries[i].Key, entries[i].Version, want)
	}
}

func versionsAreUnique(t *testing.T, c catalog.Catalog) {
	first := put(t, c, "a", "same")
	var b catalog.Batch
	b.Delete("a")
	check.Must(c.Commit(t.Context(), &b))
	check.Equal(t, "a recreated key has its old version", put(t, c, "a", "same") == first, false)
}

func lastWriteCounts(t *testing.T, c catalog.Catalog) {
	var b catalog.Batch
	b.Put("a", []byte("1"))
	b.Put("a", []byte("2"))
	b.Put("b", []byte("1"))
	b.Delete("b")
	b.Delete("c")
	b.Put("c", []byte("3"))
	check.Must(c.Commit(t.Context(), &b))
	check.Equal(t, "a", string(get(t, c, "a").Value), "2")
	check.Equal(t, "b exists", get(t, c, "b").Exists(), false)
	check.Equal(t, "c", string(get(t, c, "c").Value), "3")
}

func scans(t *testing.T, c catalog.Catalog) {
	keys := []string{"P/z", "p/", "p/\x00", "p/B", "p/a", "p/\xff\xff", "p0"}
	for _, key := range slices.Backward(keys) {
		put(t, c, key, key)
	}
	for _, tc := range []struct {
		keys catalog.Range
		want []string
	}{
		{catalog.Range{}, keys},
		{catalog.Prefix("p/"), keys[1:6]},
		{catalog.Prefix("p/\xff"), keys[5:6]},
		{catalog.Prefix("p/").After("p/"), keys[2:6]},
		{catalog.Range{Start: "p/", End: "p/a", Limit: 2}, keys[1:3]},
		{catalog.Range{Start: "q", End: "p"}, nil},
	} {
		var got []string
		for _, e := range check.Must(c.Scan(t.Context(), tc.keys)) {
			check.Equal(t, "value", string(e.Value), e.Key)
			got = append(got, e.Key)
		}
		check.Same(t, "scanned keys", got, tc.want)
	}
	var walked []string
	for e, err := range catalog.Walk(t.Context(), c, catalog.Range{Limit: 2}) {
		check.OK(t, err)
		walked = append(walked, e.Key)
	}
	check.Same(t, "walked keys", walked, keys)
}

func stableView(t *testing.T, c catalog.Catalog) {
	put(t, c, "a", "old")
	check.OK(t, c.View(t.Context(), func(r catalog.Reader) error {
		get(t, r, "a")
		put(t, c, "a", "new")
		put(t, c, "b", "new")
		check.Equal(t, "a in the view", string(get(t, r, "a").Value), "old")
		check.Equal(t, "keys in the view", len(check.Must(r.Scan(t.Context(), catalog.Range{}))), 1)
		return nil
	}))
	check.Equal(t, "a afterwards", string(get(t, c, "a").Value), "new")
}

func increment(t *testing.T, c catalog.Catalog, think time.Duration) {
	_, err := catalog.Update(t.Context(), c, []string{"n"}, func(r catalog.Reader, b *catalog.Batch) error {
		e := get(t, r, "n")
		n, _ := strconv.Atoi(string(e.Value)) // absent is zero
		time.Sleep(think)
		b.Check("n", e.Version)
		b.Put("n", []byte(strconv.Itoa(n+1)))
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func concurrentUpdates(t *testing.T, c catalog.Catalog) {
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 25 {
				increment(t, c, 0)
			}
		})
	}
	wg.Wait()
	check.Equal(t, "count", string(get(t, c, "n").Value), "200")
}

func crossedChecks(t *testing.T, c catalog.Catalog) {
	for round := range 50 {
		keys := [2]string{"a" + strconv.Itoa(round), "b" + strconv.Itoa(round)}
		var errs [2]error
		var wg sync.WaitGroup
		for i := range keys {
			wg.Go(func() {
				var b catalog.Batch
				b.Check(keys[1-i], catalog.Absent)
				b.Put(keys[i], nil)
				_, errs[i] = c.Commit(t.Context(), &b)
			})
		}
		wg.Wait()
		check.Is(t, errors.Join(errs[:]...), catalog.ErrConflict)
	}
}

func slowWriter(t *testing.T, c catalog.Catalog) {
	stop := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
				increment(t, c, 0)
			}
		}
	})
	for range 5 {
		increment(t, c, 20*time.Millisecond)
	}
	close(stop)
	wg.Wait()
}

func decideFails(t *testing.T, c catalog.Catalog) {
	refusal := errors.New("refused")
	_, err := c.CommitLocked(t.Context(), []string{"a"}, func(_ catalog.Reader, b *catalog.Batch) error {
		b.Put("a", nil)
		return refusal
	})
	check.Is(t, err, refusal)
	check.Equal(t, "a exists", get(t, c, "a").Exists(), false)
}
