package postgres

import (
	"context"
	"errors"
	"time"
)

const (
	// probeInterval is how often the watcher makes sure that the server still answers.
	probeInterval  = 500 * time.Millisecond
	probeTimeout   = 3 * time.Second
	reconnectPause = 200 * time.Millisecond
)

// evictSQL ends sessions that keep a commit waiting while they themselves wait
// for a stalled broker. PostgreSQL times out such a session between statements,
// but not partway through reading a request or sending a result.
const evictSQL = `
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE usename = current_user AND wait_event_type = 'Client' AND state = 'active' AND state_change < now() - interval '2s'
	AND pid IN (
		SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event = 'advisory' AND query LIKE 'SELECT penstock.lock(%')`

var errDeposed = errors.New("another host has become the primary")

// watch keeps one connection open until ctx ends. It receives the notices, and
// by losing that connection learns early that the pool's are stale too.
func (c *Catalog) watch(ctx context.Context, s *session, warned []string) {
	for {
		err := c.receive(ctx, s)
		s.close()
		if ctx.Err() != nil {
			return
		}
		c.pool.reset()
		c.logger.Warn("lost the connection to the catalog; reconnecting", "catalog", c.String(), "error", err)
		if s = c.reconnect(ctx); s == nil {
			return
		}
		c.logger.Info("reconnected to the catalog", "host", s.host)
		warned = c.warn(ctx, warned) // this may be another server
	}
}

// receive delivers notices until the session fails.
func (c *Catalog) receive(ctx context.Context, s *session) error {
	for {
		listening, cancel := context.WithTimeout(ctx, probeInterval)
		var err error
		for err == nil {
			n, failure := s.WaitForNotification(listening)
			if err = failure; n != nil {
				c.notices.deliver(n.Payload)
			}
		}
		cancel()
		if s.IsClosed() || ctx.Err() != nil {
			return err
		}
		if !c.servers.onPrimary(s) {
			return errDeposed
		}
		probing, cancel := context.WithTimeout(ctx, probeTimeout)
		_, err = s.Exec(probing, evictSQL)
		cancel()
		if s.IsClosed() {
			return err
		}
		if err != nil {
			c.logger.Debug("cannot look for stalled brokers' sessions", "error", err)
		}
	}
}

// reconnect returns nil if ctx ends first.
func (c *Catalog) reconnect(ctx context.Context) *session {
	const remindEvery = 30 * time.Second
	for reminded := time.Now(); ; {
		s, err := c.servers.connect(ctx, beginSession, listen)
		if err == nil {
			return s
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reconnectPause):
		}
		if time.Since(reminded) > remindEvery {
			c.logger.Error("still cannot connect to the catalog", "catalog", c.String(), "error", err)
			reminded = time.Now()
		}
	}
}
