package kafka

import (
	"context"
	"time"

	"github.com/penstock-io/penstock/internal/quota"
)

// A client that is over its quota is answered at once, and told how long to
// wait. Its connection is not read for that long, in case it does not (KIP-219).

func (c *client) charged() quota.Client { return quota.Client{User: c.who.Principal.Name(), ID: c.ID} }

// throttle charges a client for some bytes, and returns the throttle time for its reply.
func (s *Server) throttle(c *client, kind quota.Kind, bytes int64) (millis int32) {
	if s.Quotas.Limit(kind, c.charged()) == 0 {
		return 0
	}
	now := time.Now()
	wait := s.Quotas.Charge(kind, c.charged(), bytes, now)
	if wait > 0 {
		c.mutedUntil = now.Add(wait)
	}
	return int32(wait.Milliseconds())
}

// fetchRoom returns the most that one reply may hold. Under a quota that is a
// second's worth, so that a consumer's waits are short.
func (s *Server) fetchRoom(c *client) int {
	if rate := s.Quotas.Limit(quota.Consume, c.charged()); rate > 0 {
		return int(min(rate, maxFetchBytes))
	}
	return maxFetchBytes
}

// sitOutThrottle returns once the client may be heard again, or ctx ends.
func (c *client) sitOutThrottle(ctx context.Context) {
	if c.mutedUntil.IsZero() {
		return
	}
	select {
	case <-time.After(time.Until(c.mutedUntil)):
	case <-ctx.Done():
	}
	c.mutedUntil = time.Time{}
}
