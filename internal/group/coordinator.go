// Package group coordinates consumer groups and keeps their offsets. The rules
// of membership are in packages classic and consumer; this one does their I/O.
//
// A generation, an assignment or an offset is durable before anyone is told of
// it, so a group carries on through a restart or on another broker without a
// rebalance. Heartbeats stay in memory.
//
// A group is served by the broker that the Router prefers for it. That broker
// first claims the group by rewriting its record, and every later write checks
// the record's version: when two brokers disagree, or one wakes from a freeze,
// only the later claim can acknowledge anything. After a write whose outcome is
// unknown the group is dropped from memory, and the next request claims and
// loads it again, which also fences that write. record.go has the layout.
package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/topic"
)

// Refusals, besides those of packages classic and consumer.
var (
	ErrNotCoordinator   = errors.New("another broker coordinates this group; find the coordinator again")
	ErrUnavailable      = errors.New("the group's coordinator is unavailable; try again")
	ErrInvalidID        = fmt.Errorf("a group id must be UTF-8, of 1 to %d bytes", classic.MaxNameBytes)
	ErrNotFound         = errors.New("no such group")
	ErrMetadataTooLarge = fmt.Errorf("an offset's metadata may have at most %d bytes", maxMetadataBytes)
	ErrUnstable         = errors.New("an open transaction has an offset for this partition; ask again once it has ended")
	ErrUnknownTopicID   = errors.New("no topic has this id")
	ErrClassicMembers   = errors.New("the group has members that use the classic protocol; stop them first, or set group.protocol=classic")
	ErrConsumerMembers  = errors.New("the group has members that use the consumer protocol; stop them first, or set group.protocol=consumer")

	// errUnloaded means that a group left memory before a request did anything to it.
	errUnloaded = fmt.Errorf("%w: the group is being reloaded", ErrUnavailable)
	errClosed   = fmt.Errorf("%w: the broker is stopping", ErrUnavailable)
)

// maxLoads bounds how often one request loads a group that keeps being unloaded.
const maxLoads = 3

// Router says which live broker should serve a key. *cluster.Cluster is one.
type Router interface {
	Self() cluster.Broker
	Preferred(key string) cluster.Broker
}

// Config is what a Coordinator needs.
type Config struct {
	Catalog catalog.Catalog
	Topics  *topic.Registry
	Router  Router
	Logger  *slog.Logger
	// InitialRebalanceDelay is how long an empty group waits for more members.
	InitialRebalanceDelay time.Duration
	// SessionLimits are for groups of type Classic. Zero is classic.DefaultSessionLimits.
	SessionLimits classic.SessionLimits
	// Timing is for groups of type Consumer. Zero is DefaultTiming.
	Timing consumer.Timing
	// OffsetRetention is how long unused offsets are kept. Zero is for ever.
	OffsetRetention time.Duration
}

// Coordinator serves one broker's share of the groups. It is safe for concurrent use.
type Coordinator struct {
	config     Config
	lifetime   context.Context // ends at Close; a write is not cancelled just because its client left
	stop       context.CancelFunc
	background sync.WaitGroup
	topics     topicView

	mu     sync.Mutex
	groups map[string]*liveGroup // nil once closed
}

// Open starts a coordinator. Groups are loaded as they are needed.
func Open(config Config) *Coordinator {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	config.SessionLimits = cmp.Or(config.SessionLimits, classic.DefaultSessionLimits)
	config.Timing = cmp.Or(config.Timing, DefaultTiming)
	c := &Coordinator{config: config, groups: map[string]*liveGroup{}}
	c.lifetime, c.stop = context.WithCancel(context.Background())
	c.background.Go(c.keepUp)
	return c
}

// Close refuses the requests that are waiting and stops all timers.
func (c *Coordinator) Close() {
	c.stop()
	c.mu.Lock()
	groups := c.groups
	c.groups = nil
	c.mu.Unlock()
	for _, g := range groups {
		g.unload(errClosed)
	}
	c.background.Wait()
}

// SessionLimits returns the bounds on a classic member's session timeout.
func (c *Coordinator) SessionLimits() classic.SessionLimits { return c.config.SessionLimits }

// Find returns the broker that coordinates a group.
func (c *Coordinator) Find(id string) cluster.Broker { return c.config.Router.Preferred("group/" + id) }

func (c *Coordinator) coordinates(id string) bool { return c.Find(id).ID == c.config.Router.Self().ID }

// ifAbsent says what becomes of a request for a group that does not exist.
type ifAbsent bool

const (
	create ifAbsent = true
	refuse ifAbsent = false // with ErrNotFound
)

// with calls use on a group that this broker has claimed and still holds.
func (c *Coordinator) with(id string, absent ifAbsent, use func(*liveGroup) error) error {
	if !utf8.ValidString(id) || len(id) > classic.MaxNameBytes {
		return ErrInvalidID
	}
	err := errUnloaded
	for loads := 0; errors.Is(err, errUnloaded) && loads < maxLoads; loads++ {
		g := c.entry(id)
		if g == nil {
			return errClosed
		}
		if err = g.hold(absent); err == nil {
			err = use(g)
		}
	}
	return err
}

// entry returns a group's place in memory, loaded or not, or nil after Close.
func (c *Coordinator) entry(id string) *liveGroup {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups != nil && c.groups[id] == nil {
		c.groups[id] = newLiveGroup(c, id)
	}
	return c.groups[id]
}

func (c *Coordinator) forget(g *liveGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups[g.id] == g {
		delete(c.groups, g.id)
	}
}

func (c *Coordinator) inMemory() []*liveGroup {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.groups))
}

// spawn runs work that Close waits for, unless Close has begun.
func (c *Coordinator) spawn(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups != nil {
		c.background.Go(work)
	}
}

// retryable marks the failures that a client should wait out as ErrUnavailable.
func retryable(err error) error {
	if errors.Is(err, catalog.ErrUnavailable) || errors.Is(err, catalog.ErrConflict) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}
