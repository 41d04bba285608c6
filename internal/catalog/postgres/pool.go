package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/puddle/v2"
)

// callTimeout bounds the wait for a connection, and then for each answer.
const callTimeout = 5 * time.Second

// lane is a kind of work with connections set aside for it. Bulk work then
// cannot delay a heartbeat, nor can views use up what their callbacks need.
type lane int

const (
	readLane lane = iota
	commitLane
	bulkLane
	viewLane
	lockedLane
	noticeLane
)

// laneConnections add up, with the watcher's, to 18 for a broker. They are opened as needed.
var laneConnections = [...]int{readLane: 3, commitLane: 4, bulkLane: 2, viewLane: 4, lockedLane: 3, noticeLane: 1}

// A call with more keys or bytes than these is bulk work.
const (
	bulkKeys  = 1024
	bulkBytes = 1 << 20
)

type pool struct {
	sessions *puddle.Pool[*session]
	slots    [len(laneConnections)]chan struct{}
}

func newPool(servers *servers) (_ *pool, err error) {
	p, total := &pool{}, 0
	for lane, connections := range laneConnections {
		p.slots[lane] = make(chan struct{}, connections)
		total += connections
	}
	p.sessions, err = puddle.NewPool(&puddle.Config[*session]{
		Constructor: func(ctx context.Context) (*session, error) { return servers.connect(ctx, beginSession) },
		Destructor:  (*session).close,
		MaxSize:     int32(total),
	})
	return p, err
}

// use lends a session to work, whose error it returns as it is.
func (p *pool) use(ctx context.Context, l lane, work func(*session) error) error {
	waiting, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	select {
	case p.slots[l] <- struct{}{}:
		defer func() { <-p.slots[l] }()
	case <-waiting.Done():
		return unavailable(fmt.Errorf("wait for a free connection: %w", waiting.Err()))
	}
	lent, err := p.sessions.Acquire(waiting)
	if err != nil {
		return unavailable(fmt.Errorf("connect to PostgreSQL: %w", err))
	}
	s := lent.Value()
	defer func() {
		if s.reusable() {
			lent.Release()
			return
		}
		if s.IsClosed() && ctx.Err() == nil {
			p.reset() // whatever broke this one has probably broken the others
		}
		lent.Destroy()
	}()
	return work(s)
}

// useAgainIfStale is use for work that is safe to repeat. If its connection
// proves to have been closed, as by a restart, it gets a new one.
func (p *pool) useAgainIfStale(ctx context.Context, l lane, work func(*session) (repeatable bool, _ error)) error {
	var stale bool
	try := func(s *session) error {
		began := time.Now()
		repeatable, err := work(s)
		stale = err != nil && repeatable && s.IsClosed() && ctx.Err() == nil && time.Since(began) < callTimeout
		return err
	}
	if err := p.use(ctx, l, try); !stale {
		return err
	}
	return p.use(ctx, l, try)
}

// reset drops every connection, once it is no longer in use.
func (p *pool) reset() { p.sessions.Reset() }

func (p *pool) close() { p.sessions.Close() }
