package postgres

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
)

// The server's defaults are the worst for the catalog, which must not depend on them.
func TestContract(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, "default_transaction_isolation = 'repeatable read'", "search_path = ''")
	catalogtest.Contract(t, func(t *testing.T) catalog.Catalog { return open(t, server.NewDatabase(t)) })
}

func TestOneServer(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(t *testing.T, url string){
		"brokers that start together share a catalog": openTogether,
		"a newer format is refused":                   newerFormat,
		"errors do not show the password":             hiddenPassword,
		"the longest key fits and no longer one":      longKeys,
		"an abandoned call harms no other":            abandonedCalls,
		"busy lanes do not delay a heartbeat":         busyLanes,
		"neither of two writers is starved":           twoWriters,
		"notices reach the others and not the sender": noticesReachOthers,
	} {
		t.Run(name, func(t *testing.T) { test(t, server.NewDatabase(t)) })
	}
}

func execute(t *testing.T, url, sql string) {
	t.Helper()
	conn := check.Must(pgx.Connect(t.Context(), url))
	defer conn.Close(t.Context())
	check.Must(conn.Exec(t.Context(), sql))
}

func openTogether(t *testing.T, url string) {
	var wg sync.WaitGroup
	for i := range 5 {
		wg.Go(func() {
			c, err := Open(t.Context(), url, Options{})
			if err == nil {
				defer c.Close()
				_, err = tryPut(t.Context(), c, strconv.Itoa(i), "")
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	check.Equal(t, "keys", len(check.Must(open(t, url).Scan(t.Context(), catalog.Range{}))), 5)
}

func newerFormat(t *testing.T, url string) {
	open(t, url)
	execute(t, url, "UPDATE penstock.meta SET format = format + 1")
	_, err := Open(t.Context(), url, Options{})
	check.Is(t, err, codec.ErrFormatTooNew)
	check.Equal(t, "advice in "+err.Error(), strings.Contains(err.Error(), "upgrade the broker"), true)
}

func hiddenPassword(t *testing.T, url string) {
	check.Equal(t, "the name has a password", strings.Contains(open(t, url).String(), "secret"), false)
	withPassword := func(password string) string { return strings.Replace(url, pgtest.Password, password, 1) }
	for _, bad := range []string{
		withPassword("wrong-secret"),
		strings.Replace(url, "/test_", "/missing_", 1),
		url + "&sslmode=sometimes",
		url + "&sslmode=verify-full&sslrootcert=" + t.TempDir() + "/missing",
	} {
		_, err := Open(t.Context(), bad, Options{})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got error %v", bad, err)
		}
	}
	for _, malformed := range []string{
		withPassword("a@secret"), withPassword("1/secret"), withPassword("1?secret"), withPassword("%secret"), "password=secret",
	} {
		_, err := parseURL(malformed)
		check.Is(t, err, errBadURL)
	}
}

func longKeys(t *testing.T, url string) {
	c := open(t, url)
	key := make([]byte, MaxKeyBytes)
	rand.Read(key) // so that PostgreSQL cannot compress it
	put(t, c, string(key), "fits")
	check.Equal(t, "value", valueOf(t, c, string(key)), "fits")
	_, err := tryPut(t.Context(), c, string(key)+"x", "")
	check.Is(t, err, ErrKeyTooLong)
}

func abandonedCalls(t *testing.T, url string) {
	c := open(t, url)
	var leaked catalog.Reader
	ctx, cancel := context.WithCancel(t.Context())
	_, err := c.CommitLocked(ctx, []string{"a"}, func(r catalog.Reader, b *catalog.Batch) error {
		leaked = r
		b.Put("a", []byte("abandoned"))
		cancel()
		return nil
	})
	check.Is(t, err, context.Canceled)
	check.Is(t, err, catalog.ErrUnavailable)
	check.Equal(t, "a", valueOf(t, c, "a"), "")
	put(t, c, "a", "free")

	_, err = leaked.Get(t.Context(), "a")
	check.Is(t, err, errReaderEnded)
	check.OK(t, c.Close())
	_, err = c.Get(t.Context(), "a")
	check.Is(t, err, catalog.ErrUnavailable)
}

func busyLanes(t *testing.T, url string) {
	c := open(t, url)
	release := make(chan struct{})
	var holding, finished sync.WaitGroup
	defer finished.Wait()
	defer close(release)
	for _, l := range []lane{bulkLane, viewLane, lockedLane, noticeLane} {
		for range laneConnections[l] {
			holding.Add(1)
			finished.Go(func() {
				err := c.pool.use(t.Context(), l, func(*session) error {
					holding.Done()
					<-release
					return nil
				})
				if err != nil {
					t.Error(err)
					holding.Done()
				}
			})
		}
	}
	holding.Wait()
	put(t, c, "c/broker", "alive")
	check.Equal(t, "brokers", len(check.Must(c.Scan(t.Context(), catalog.Prefix("c/")))), 1)
}

// twoWriters append to one partition as the log does, until each has had its share.
func twoWriters(t *testing.T, url string) {
	const share = 20
	appendOne := func(c *Catalog, name string, reads int) error {
		_, err := catalog.Update(t.Context(), c, []string{"head"}, func(r catalog.Reader, b *catalog.Batch) (err error) {
			var head catalog.Entry
			for i := 0; i < reads && err == nil; i++ {
				head, err = catalog.GetOne(t.Context(), r, "head")
				b.Check("head", head.Version)
			}
			end, _ := strconv.Atoi(string(head.Value)) // absent is zero
			b.Put("head", []byte(strconv.Itoa(end+1)))
			b.Put("extent/"+strconv.Itoa(end), []byte(name))
			return err
		})
		return err
	}
	var quick, slow atomic.Int64
	var writers errgroup.Group
	run := func(name string, reads int, acknowledged *atomic.Int64) {
		c := open(t, url)
		writers.Go(func() error {
			for quick.Load() < share || slow.Load() < share {
				if err := appendOne(c, name, reads); err != nil {
					quick.Store(share)
					slow.Store(share)
					return err
				}
				acknowledged.Add(1)
			}
			return nil
		})
	}
	run("quick", 1, &quick)
	run("slow", 30, &slow)
	check.OK(t, writers.Wait())

	stored := map[string]int64{}
	for _, e := range check.Must(open(t, url).Scan(t.Context(), catalog.Prefix("extent/"))) {
		stored[string(e.Value)]++
	}
	check.Same(t, "extents by writer", stored, map[string]int64{"quick": quick.Load(), "slow": slow.Load()})
}

func TestAFullLockTableIsSurvived(t *testing.T) {
	t.Parallel()
	c := open(t, pgtest.Start(t, "max_locks_per_transaction = 10", "max_connections = 20").NewDatabase(t))
	overrate := func() {
		put(t, c, "warm", "")
		for _, idle := range c.pool.sessions.AcquireAllIdle() {
			idle.Value().maxLocks = 1 << 30 // as if others had taken the room
			idle.Release()
		}
	}
	keys := make([]string, 20_000)
	var b catalog.Batch
	for i := range keys {
		keys[i] = strconv.Itoa(i)
		b.Put(keys[i], []byte("put"))
	}
	overrate()
	version := check.Must(c.Commit(t.Context(), &b))
	for _, lock := range [][]string{keys, nil} {
		overrate()
		version = check.Must(c.CommitLocked(t.Context(), lock, func(_ catalog.Reader, into *catalog.Batch) error {
			into.Check(keys[0], version)
			into.Include(&b)
			return nil
		}))
	}
	check.Equal(t, "version", check.Must(catalog.GetOne(t.Context(), c, keys[len(keys)-1])).Version, version)
}
