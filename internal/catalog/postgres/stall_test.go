package postgres

import (
	"context"
	"crypto/rand"
	"math"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
)

// A commit gives up on a lock after four seconds, so one that succeeds here
// shows that the stalled broker lost its locks sooner.
func TestStalledBrokers(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	var wg sync.WaitGroup // they mostly wait, so all run at once
	for name, test := range map[string]func(*testing.T, *stall){
		"frozen while deciding":          frozenDeciding,
		"frozen in a view":               frozenViewing,
		"frozen partway through a batch": frozenSending,
		"frozen partway through a read":  frozenReceiving,
		"cut off without a word":         blackHole,
	} {
		url := server.NewDatabase(t)
		wg.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := &stall{server: server, relay: newRelay(t, server.Addr()), other: open(t, url)}
				s.stalled, s.log = openLogged(t, pgtest.WithHosts(url, s.relay.addr))
				s.here = "datname = '" + s.other.servers.configs[0].Database + "'"
				put(t, s.stalled, "a", "first")
				test(t, s)
			})
		})
	}
	wg.Wait()
}

// stall is two brokers, of which one reaches the server through a relay.
type stall struct {
	server         *pgtest.Server
	relay          *relay
	stalled, other *Catalog
	log            *logged
	here           string // a condition that selects their sessions
}

func (s *stall) hasSession(condition string) bool {
	return s.server.Holds("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE " + s.here + " AND " + condition + ")")
}

// overtake starts a commit that stalls as described, and has the other broker write its key.
func (s *stall) overtake(t *testing.T, stalledAs string, commit func(context.Context) error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed := make(chan error, 1)
	go func() { failed <- commit(ctx) }()
	check.Eventually(t, "the broker stalls with its locks", func() bool {
		return s.hasSession(stalledAs + " AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')")
	})
	put(t, s.other, "a", "other")
	cancel()
	check.Is(t, <-failed, catalog.ErrUnavailable)
	check.Equal(t, "a", valueOf(t, s.other, "a"), "other")
}

// Several of the frozen broker's commits want the key, and must not each get a turn at holding it.
func frozenDeciding(t *testing.T, s *stall) {
	deciding, thaw, results := make(chan struct{}, 3), make(chan struct{}), make(chan error, 3)
	for range cap(results) {
		go func() {
			_, err := s.stalled.CommitLocked(t.Context(), []string{"a"}, func(_ catalog.Reader, b *catalog.Batch) error {
				select {
				case <-thaw:
				default:
					b.Put("a", []byte("decided before the freeze"))
					deciding <- struct{}{}
					<-thaw
				}
				return nil
			})
			results <- err
		}()
	}
	<-deciding
	put(t, s.other, "a", "other")
	check.Equal(t, "further commits that got the lock", len(deciding), 0)
	close(thaw)
	failures := 0
	for range cap(results) {
		if err := <-results; err != nil {
			check.Is(t, err, catalog.ErrUnavailable)
			failures++
		}
	}
	check.Equal(t, "failed commits", failures, 1)
	check.Equal(t, "a", valueOf(t, s.stalled, "a"), "other")
}

func frozenViewing(t *testing.T, s *stall) {
	err := s.stalled.View(t.Context(), func(r catalog.Reader) error {
		put(t, s.other, "a", "other")
		check.Equal(t, "a in the view", valueOf(t, r, "a"), "first")
		check.Eventually(t, "the snapshot is let go", func() bool { return !s.hasSession("state = 'idle in transaction'") })
		_, err := r.Get(t.Context(), "a")
		return err
	})
	check.Is(t, err, catalog.ErrUnavailable)
	check.Equal(t, "a", valueOf(t, s.stalled, "a"), "other")
}

func frozenSending(t *testing.T, s *stall) {
	s.relay.toServer.Store(100 << 10)
	s.overtake(t, "state = 'active' AND wait_event = 'ClientRead'", func(ctx context.Context) error {
		_, err := tryPut(ctx, s.stalled, "a", string(make([]byte, 200<<10)))
		return err
	})
}

func frozenReceiving(t *testing.T, s *stall) {
	large := make([]byte, 12<<20) // more than sockets buffer
	rand.Read(large)
	put(t, s.other, "large", string(large))
	s.relay.toBroker.Store(100 << 10)
	s.overtake(t, "wait_event = 'ClientWrite'", func(ctx context.Context) error {
		_, err := s.stalled.CommitLocked(ctx, []string{"a"}, func(r catalog.Reader, _ *catalog.Batch) error {
			_, err := r.Get(ctx, "large")
			return err
		})
		return err
	})
}

func blackHole(t *testing.T, s *stall) {
	s.relay.toServer.Store(0)
	failed := make(chan error, 3)
	go func() { _, err := tryPut(t.Context(), s.stalled, "a", "lost"); failed <- err }()
	go func() { _, err := s.stalled.Get(t.Context(), "a"); failed <- err }()
	go func() { failed <- s.stalled.View(t.Context(), func(catalog.Reader) error { return nil }) }()
	for range cap(failed) {
		check.Is(t, <-failed, catalog.ErrUnavailable)
	}
	check.Eventually(t, "the loss is logged", func() bool { return s.log.has("lost the connection") })

	s.relay.toServer.Store(math.MaxInt64)
	putEventually(t, s.stalled, "a", "back")
	awaitNotice(t, s.other, s.stalled)
}
