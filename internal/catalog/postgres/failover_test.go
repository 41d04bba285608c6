package postgres

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
)

// briefly bounds a call that cannot succeed.
func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestRestart(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	url := server.NewDatabase(t)
	c, other := open(t, url), open(t, url)
	checkWarnings(t, c)
	for _, stop := range []func(){server.Stop, server.Crash} {
		before := put(t, c, "a", "before")
		stop()
		_, err := tryPut(t.Context(), c, "a", "while stopped")
		check.Is(t, err, catalog.ErrUnavailable)
		check.Is(t, c.View(t.Context(), func(catalog.Reader) error { return nil }), catalog.ErrUnavailable)

		server.Restart()
		check.Equal(t, "a", valueOf(t, other, "a"), "before")
		check.Equal(t, "the version rose", put(t, c, "a", "after") > before, true)
		awaitNotice(t, c, other)
	}
}

func TestFailoverKeepsEveryAcknowledgedCommit(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	url := primary.NewDatabase(t)
	standby := primary.StartStandby(t)
	c, log := openLogged(t, pgtest.WithHosts(url, primary.Addr(), standby.Addr()))
	other := open(t, pgtest.WithHosts(url, standby.Addr(), primary.Addr()))
	checkWarnings(t, c)

	var acknowledged []catalog.Version
	crashed := make(chan struct{})
	for {
		version, err := tryPut(t.Context(), c, strconv.Itoa(len(acknowledged)), "")
		if err != nil {
			check.Is(t, err, catalog.ErrUnavailable)
			break
		}
		if acknowledged = append(acknowledged, version); len(acknowledged) == 20 {
			go func() { defer close(crashed); primary.Crash() }()
		}
	}
	check.Equal(t, "commits lasted until the crash", len(acknowledged) >= 20, true)
	<-crashed
	standby.Promote()

	check.Equal(t, "the version rose", putEventually(t, c, "after", "") > acknowledged[len(acknowledged)-1], true)
	for i, version := range acknowledged {
		check.Equal(t, "version", check.Must(catalog.GetOne(t.Context(), other, strconv.Itoa(i))).Version, version)
	}
	awaitNotice(t, c, other)
	check.Eventually(t, "the new primary's lack of a standby is logged", func() bool { return log.has("synchronous_standby_names is empty") })
}

func TestNoReadSeesACommitThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	const waiting = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')"
	primary := pgtest.Start(t)
	url := primary.NewDatabase(t)
	standby := primary.StartStandby(t)
	writer, reader := open(t, url), open(t, url)
	put(t, writer, "a", "replicated")
	valueOf(t, reader, "a")
	standby.Crash()

	_, err := tryPut(briefly(t), writer, "a", "only on the primary")
	check.Is(t, err, catalog.ErrUnavailable)
	check.OK(t, writer.Close())
	check.Eventually(t, "the abandoned commit waits", func() bool { return primary.Holds(waiting) })
	check.Equal(t, "a", valueOf(t, reader, "a"), "replicated")

	// An operator cancels a wait, and PostgreSQL reports success.
	failed := make(chan error)
	go func() {
		_, err := tryPut(t.Context(), reader, "b", "")
		failed <- err
	}()
	check.Eventually(t, "both commits wait", func() bool {
		return primary.Holds("SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
	})
	primary.Exec("SELECT pg_cancel_backend((SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' ORDER BY xact_start DESC LIMIT 1))")
	check.Is(t, <-failed, errUnreplicated)

	primary.Crash()
	primary.Restart()
	_, err = reader.Get(briefly(t), "a")
	check.Is(t, err, catalog.ErrUnavailable)

	standby.Restart()
	putEventually(t, reader, "c", "")
	check.Equal(t, "a", valueOf(t, reader, "a"), "only on the primary")
}

func TestLostCommitsDoNotGiveUpTheirVersions(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	url := primary.NewDatabase(t)
	standby := primary.StartStandby(t)
	c := open(t, pgtest.WithHosts(url, primary.Addr(), standby.Addr()))
	put(t, c, "a", "kept")
	primary.Exec("ALTER SYSTEM RESET synchronous_standby_names")
	primary.Exec("SELECT pg_reload_conf()")
	check.Eventually(t, "the standby is asynchronous", func() bool { return primary.Holds("SELECT sync_state = 'async' FROM pg_stat_replication") })
	checkWarnings(t, open(t, url), "has a standby but synchronous_standby_names is empty")

	standby.Stop()
	var lost catalog.Version
	for range 100 { // more than a sequence logs ahead
		lost = put(t, c, "a", "lost")
	}
	primary.Crash()
	standby.Restart()
	standby.Promote()
	check.Equal(t, "the version is new", putEventually(t, c, "b", "") > lost, true)
	check.Equal(t, "a", valueOf(t, c, "a"), "kept")
}

func TestADeposedPrimaryThatStillRunsIsLeft(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	url := primary.NewDatabase(t)
	standby := primary.StartStandby(t)
	c := open(t, pgtest.WithHosts(url, primary.Addr(), standby.Addr()))
	put(t, c, "a", "before")
	standby.Promote()

	_, err := tryPut(briefly(t), c, "a", "never acknowledged")
	check.Is(t, err, catalog.ErrUnavailable)
	putEventually(t, c, "b", "after")
	other := open(t, pgtest.WithHosts(url, standby.Addr()))
	check.Equal(t, "a", valueOf(t, other, "a"), "before")
	check.Equal(t, "b", valueOf(t, other, "b"), "after")
	awaitNotice(t, other, c)
}
