package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/files"
)

const (
	// probeLife keeps those who ask often from loading the store, and probeTimeout is how long either may take to answer.
	probeLife, probeTimeout = time.Second, 2 * time.Second
	// failureLife is how long a failed write keeps a broker out of service, where it would get no other to show that it has recovered.
	failureLife = 10 * time.Second
)

// ready returns why the broker should get no traffic, or nil.
func (s *Server) ready() error {
	if s.draining.Load() {
		return errors.New("the broker is stopping")
	}
	self := s.cluster.Self().ID
	for _, m := range s.cluster.Members() {
		if m.ID == self && m.State == cluster.Silent {
			return errors.New("the broker is cut off from the catalog, or cannot read it; its log has the reason")
		} else if m.ID == self && m.State != cluster.Live {
			return errors.New("the broker is " + string(m.State))
		}
	}
	if err := cmp.Or(s.files.Room(), s.probe.latest(s.probeGround)); err != nil {
		return err
	}
	if time.Since(time.Unix(0, s.log.Meters.FailedAt.Load())) < failureLife {
		return errors.New("the last write to the store or the catalog failed; the broker's log has the reason")
	}
	return nil
}

func (s *Server) probeGround(ctx context.Context) error {
	if err := s.files.Probe(ctx); err != nil {
		return fmt.Errorf("the store cannot be read: %w", err)
	}
	if err := files.CheckBehind(ctx, s.catalog); err != nil && !errors.Is(err, files.ErrCatalogBehind) {
		return fmt.Errorf("the catalog cannot be read: %w", err)
	}
	return nil
}

// probe has one check under way at a time, since a mount that hangs does not heed a context.
type probe struct {
	mu      sync.Mutex
	current *probing
}

type probing struct {
	began time.Time
	done  chan struct{}
	err   error
}

func (p *probe) latest(check func(context.Context) error) error {
	p.mu.Lock()
	if p.current == nil || p.current.isStale() {
		next := &probing{began: time.Now(), done: make(chan struct{})}
		go func() {
			defer close(next.done)
			ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
			defer cancel()
			next.err = check(ctx)
		}()
		p.current = next
	}
	current := p.current
	p.mu.Unlock()
	select {
	case <-current.done:
		return current.err
	case <-time.After(probeTimeout):
		return errors.New("the store or the catalog does not answer")
	}
}

func (p *probing) isStale() bool {
	select {
	case <-p.done:
		return time.Since(p.began) >= probeLife
	default:
		return false
	}
}
