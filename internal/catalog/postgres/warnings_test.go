package postgres

import (
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
)

func checkWarnings(t *testing.T, c *Catalog, want ...string) {
	t.Helper()
	got := c.Warnings(t.Context())
	check.Equal(t, "number of warnings in "+strings.Join(got, "\n"), len(got), len(want))
	for i, warning := range got {
		check.Equal(t, warning+" has "+want[i], strings.Contains(warning, want[i]), true)
	}
}

func TestUnsafeSettings(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, "fsync = off", "full_page_writes = off", "data_sync_retry = on", "zero_damaged_pages = on", "synchronous_commit = off")
	url := server.NewDatabase(t)
	c, log := openLogged(t, pgtest.WithHosts(url, server.Addr(), newRelay(t, server.Addr()).addr))
	check.Equal(t, "logged at start-up", log.has("set fsync = on"), true)
	execute(t, url, "ALTER TABLE penstock.entries SET UNLOGGED")
	checkWarnings(t, c, "set fsync = on", "set full_page_writes = on", "set data_sync_retry = off", "set zero_damaged_pages = off",
		"set synchronous_commit = on", "2 hosts but synchronous_standby_names is empty", "SET LOGGED")

	for option, want := range map[string]string{
		"":                                 "on",
		"&synchronous_commit=local":        "on",
		"&synchronous_commit=remote_write": "on",
		"&synchronous_commit=remote_apply": "remote_apply",
	} {
		var got string
		check.OK(t, open(t, url+option).pool.use(t.Context(), commitLane, func(s *session) error {
			return s.QueryRow(t.Context(), "SHOW synchronous_commit").Scan(&got)
		}))
		check.Equal(t, "synchronous_commit with "+option, got, want)
	}
}
