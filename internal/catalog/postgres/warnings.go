package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// reset_val is what a session has before it sets anything. Unlike a logical
// subscriber, a standby has no database.
const durabilitySQL = `
SELECT (SELECT json_object_agg(name, reset_val) FROM pg_settings WHERE name IN
		('fsync', 'full_page_writes', 'data_sync_retry', 'zero_damaged_pages', 'synchronous_commit', 'synchronous_standby_names')),
	(SELECT count(*) FROM pg_stat_replication JOIN pg_stat_activity a USING (pid) WHERE a.datid IS NULL),
	(SELECT relpersistence <> 'p' FROM pg_class WHERE oid = 'penstock.entries'::regclass)`

// durability is what decides whether a server keeps its commits.
type durability struct {
	settings map[string]string
	hosts    int // in the URL
	standbys int // connected now
	unlogged bool
}

// Warnings describes each of the server's settings that can lose a commit, and how to fix it.
func (c *Catalog) Warnings(ctx context.Context) []string {
	d := durability{hosts: len(c.servers.configs)}
	err := c.pool.useAgainIfStale(ctx, bulkLane, func(s *session) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return true, s.QueryRow(ctx, durabilitySQL).Scan(&d.settings, &d.standbys, &d.unlogged)
	})
	if err != nil {
		return []string{fmt.Sprintf("PostgreSQL's settings could not be checked: %v", err)}
	}
	return d.warnings()
}

// warn logs the warnings that are not among the earlier ones, and returns them all.
func (c *Catalog) warn(ctx context.Context, earlier []string) []string {
	warnings := c.Warnings(ctx)
	for _, warning := range warnings {
		if !slices.Contains(earlier, warning) && ctx.Err() == nil {
			c.logger.Warn(warning)
		}
	}
	return warnings
}

func (d durability) warnings() []string {
	var warnings []string
	for _, rule := range []struct {
		name   string
		unsafe []string
		risk   string
		fix    string
	}{
		{"fsync", []string{"off"}, "a power cut can lose acknowledged messages and corrupt the catalog", "on"},
		{"full_page_writes", []string{"off"}, "a power cut can corrupt the catalog, unless the file system never tears a page", "on"},
		{"data_sync_retry", []string{"on"}, "a failed write to disk can lose commits unnoticed", "off"},
		{"zero_damaged_pages", []string{"on"}, "the keys on a damaged page vanish without an error", "off"},
		{"synchronous_commit", []string{"off", "local", "remote_write"}, "a crash or failover can lose commits; Penstock overrides it, but only for its own sessions", "on"},
	} {
		if value := d.settings[rule.name]; slices.Contains(rule.unsafe, value) {
			warnings = append(warnings, fmt.Sprintf("PostgreSQL has %s = %s, with which %s; set %s = %s", rule.name, value, rule.risk, rule.name, rule.fix))
		}
	}
	if strings.TrimSpace(d.settings["synchronous_standby_names"]) == "" && (d.hosts > 1 || d.standbys > 0) {
		evidence := "PostgreSQL has a standby"
		if d.hosts > 1 {
			evidence = fmt.Sprintf("the catalog's URL names %d hosts", d.hosts)
		}
		warnings = append(warnings, evidence+" but synchronous_standby_names is empty, so a failover can lose acknowledged messages; "+
			"name the standbys in synchronous_standby_names on the primary")
	}
	if d.unlogged {
		warnings = append(warnings, "the table penstock.entries is unlogged, so a crash empties the catalog; run ALTER TABLE penstock.entries SET LOGGED")
	}
	return warnings
}

// Now reads the server's clock.
func (c *Catalog) Now(ctx context.Context) (now time.Time, _ error) {
	err := c.pool.useAgainIfStale(ctx, bulkLane, func(s *session) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return true, s.QueryRow(ctx, "SELECT clock_timestamp()").Scan(&now)
	})
	return now, err
}
