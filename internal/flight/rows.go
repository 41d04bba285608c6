package flight

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/dml"
)

const (
	// batchesAhead is how many are computed before the client has taken them.
	batchesAhead = 4
	// stallTimeout is how long a client may take to accept one.
	stallTimeout = 30 * time.Second
	// maxCancellations bounds the tickets that are remembered as cancelled.
	maxCancellations = 4096
)

var errCancelled = errors.New("its client cancelled it")

func (s *service) DoGetStatement(ctx context.Context, ticket flightsql.StatementQueryTicket) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	h, err := decodeHandle(ticket.GetStatementHandle())
	if err != nil {
		return nil, nil, err
	} else if dml.VerbOf(h.SQL) != dml.Select {
		return nil, nil, invalid("a ticket can only be for a query")
	}
	running, done := s.cancellations.watch(ctx, h.ID)
	result, err := s.Queries.Run(running, h.statement())
	if err != nil {
		done()
		return nil, nil, err
	}
	schema, err := result.ArrowSchema()
	chunks := make(chan flight.StreamChunk, batchesAhead)
	// The library reads the channel to its end, and so waits for this goroutine.
	go func() {
		defer close(chunks)
		err := s.send(result, chunks)
		result.Close()
		if done(); err != nil {
			select {
			case chunks <- flight.StreamChunk{Err: err}:
			case <-ctx.Done():
			}
		}
	}()
	return schema, chunks, err
}

func (s *service) send(result *query.Result, chunks chan<- flight.StreamChunk) (err error) {
	defer s.survive(&err)
	stalled := time.NewTimer(stallTimeout)
	defer stalled.Stop()
	for rows := range divided(result.Arrow()) {
		stalled.Reset(stallTimeout)
		select {
		case chunks <- flight.StreamChunk{Data: rows}:
		case <-result.Context().Done(): // the next fetch says why
			rows.Release()
		case <-stalled.C:
			rows.Release()
			return fmt.Errorf("%w: its client took no rows for %s", query.ErrTimeout, stallTimeout)
		}
	}
	return result.Err()
}

func (s *service) CancelFlightInfo(ctx context.Context, r *flight.CancelFlightInfoRequest) (flight.CancelFlightInfoResult, error) {
	for _, endpoint := range r.GetInfo().GetEndpoint() {
		if ticket, err := flightsql.GetStatementQueryTicket(cmp.Or(endpoint.GetTicket(), new(flight.Ticket))); err == nil {
			if h, err := decodeHandle(ticket.GetStatementHandle()); err == nil {
				s.cancellations.cancel(ctx, h.ID)
				return flight.CancelFlightInfoResult{Status: flight.CancelStatusCancelled}, nil
			}
		}
	}
	return flight.CancelFlightInfoResult{Status: flight.CancelStatusNotCancellable}, nil
}

// claim is a ticket in one user's hands.
type claim struct {
	holder acl.Principal
	id     string
}

func claimOf(ctx context.Context, id string) claim {
	return claim{auth.IdentityOf(ctx).Principal, strings.Clone(id[:min(len(id), len(rand.Text()))])}
}

// cancellations is the tickets being read on this broker, and those that were cancelled lately.
type cancellations struct {
	mu        sync.Mutex
	running   map[*context.CancelCauseFunc]claim
	cancelled []claim
}

// watch returns a context that ends if the ticket is cancelled, or has been.
func (c *cancellations) watch(ctx context.Context, id string) (_ context.Context, done func()) {
	ticket := claimOf(ctx, id)
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[&cancel] = ticket; slices.Contains(c.cancelled, ticket) {
		cancel(errCancelled)
	}
	return ctx, func() {
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, &cancel)
	}
}

func (c *cancellations) cancel(ctx context.Context, id string) {
	ticket := claimOf(ctx, id)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancelled = append(c.cancelled[max(0, len(c.cancelled)+1-maxCancellations):], ticket)
	for cancel, each := range c.running {
		if each == ticket {
			(*cancel)(errCancelled)
		}
	}
}
