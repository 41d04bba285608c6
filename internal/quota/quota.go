// Package quota limits the rate at which clients write and read, by user and
// client id. A door charges the bytes of each request and is told how long to
// leave that client unheard. Nothing is refused.
//
// The limits are in the catalog, and each broker applies them to its own
// traffic, as in Kafka. What clients have used is only in memory.
//
//	q/e/<user>/<client id>  an entity's limits
//	q/n                     the number of entities, rewritten by every change
package quota

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Anonymous is the user of a client that has not authenticated.
const Anonymous = "ANONYMOUS"

// Client is who a request is charged to.
type Client struct{ User, ID string }

// Quotas is one broker's view of the limits, and its account of their use. It is safe for concurrent use.
type Quotas struct {
	catalog catalog.Catalog
	meters  *meters

	refreshing sync.Mutex // held to replace the rules, but not to read them
	rules      atomic.Pointer[rules]
}

// Open reads the quotas in a catalog.
func Open(ctx context.Context, c catalog.Catalog) (*Quotas, error) {
	q := &Quotas{catalog: c, meters: newMeters(maxMeters)}
	q.rules.Store(&rules{})
	if err := q.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("read the quotas: %w", err)
	}
	return q, nil
}

// Limit returns the rate that applies to a client, or zero if none does.
func (q *Quotas) Limit(kind Kind, c Client) Rate {
	_, rate := q.rules.Load().find(kind, c)
	return rate
}

// Charge records that a client has moved some bytes, and returns how long it must now wait.
func (q *Quotas) Charge(kind Kind, c Client, bytes int64, now time.Time) time.Duration {
	entity, rate := q.rules.Load().find(kind, c)
	if rate == 0 {
		return 0
	}
	return q.meters.charge(account{kind, entity.filledIn(c)}, account{kind, entity}, rate, bytes, now)
}
