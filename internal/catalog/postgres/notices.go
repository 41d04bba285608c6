package postgres

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Notices travel by NOTIFY, apart from commits: PostgreSQL commits notifying
// transactions one at a time. A payload is the sender's id and then any number
// of notices in base64, with a space before each.
const (
	listenSQL = "LISTEN penstock"
	notifySQL = "SELECT pg_notify('penstock', payload) FROM unnest($1::text[]) payload"

	maxPayloadBytes = 7999
	// maxWaitingNotices bounds those not yet sent. Beyond it the oldest are dropped.
	maxWaitingNotices = 256
	// noticePause follows each send, so that a busy broker's notices go together.
	noticePause = 2 * time.Millisecond
)

type notices struct {
	sender string
	ready  chan struct{} // has a value when some may be waiting

	mu      sync.Mutex
	waiting []string

	handling sync.Mutex
	handlers map[*func([]byte)]struct{}
}

func newNotices() *notices {
	return &notices{sender: rand.Text(), ready: make(chan struct{}, 1), handlers: map[*func([]byte)]struct{}{}}
}

// Announce implements catalog.Shared. Equal notices that wait together are sent once.
func (c *Catalog) Announce(notice []byte) {
	if len(notice) > catalog.MaxNoticeBytes {
		c.logger.Error("dropped a notice that is too large", "bytes", len(notice), "limit", catalog.MaxNoticeBytes)
		return
	}
	c.notices.add(string(notice))
}

// Listen implements catalog.Shared. Once stop returns, handle is not running and will not be; so handle must not call it.
func (c *Catalog) Listen(handle func(notice []byte)) (stop func()) {
	n := c.notices
	n.handling.Lock()
	defer n.handling.Unlock()
	n.handlers[&handle] = struct{}{}
	return func() {
		n.handling.Lock()
		defer n.handling.Unlock()
		delete(n.handlers, &handle)
	}
}

func listen(ctx context.Context, s *session) error { return s.exec(ctx, listenSQL) }

// sendNotices sends what is announced until ctx ends, and then what is left.
func (c *Catalog) sendNotices(ctx context.Context) {
	for {
		select {
		case <-c.notices.ready:
			c.sendWaiting(ctx)
			time.Sleep(noticePause)
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
			defer cancel()
			c.sendWaiting(ctx)
			return
		}
	}
}

func (c *Catalog) sendWaiting(ctx context.Context) {
	payloads := c.notices.takePayloads()
	if len(payloads) == 0 {
		return
	}
	err := c.pool.useAgainIfStale(ctx, noticeLane, func(s *session) (bool, error) { return true, s.exec(ctx, notifySQL, payloads) })
	if err != nil {
		c.logger.Debug("dropped notices to other brokers", "error", err)
	}
}

func (n *notices) add(notice string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if i := slices.Index(n.waiting, notice); i >= 0 {
		n.waiting = slices.Delete(n.waiting, i, i+1)
	} else if len(n.waiting) == maxWaitingNotices {
		n.waiting = n.waiting[1:]
	}
	n.waiting = append(n.waiting, notice)
	select {
	case n.ready <- struct{}{}:
	default:
	}
}

func (n *notices) takePayloads() []string {
	n.mu.Lock()
	waiting := n.waiting
	n.waiting = nil
	n.mu.Unlock()

	var payloads []string
	for len(waiting) > 0 {
		payload := []byte(n.sender)
		for len(waiting) > 0 && len(payload)+1+base64.StdEncoding.EncodedLen(len(waiting[0])) <= maxPayloadBytes {
			payload = base64.StdEncoding.AppendEncode(append(payload, ' '), []byte(waiting[0]))
			waiting = waiting[1:]
		}
		payloads = append(payloads, string(payload))
	}
	return payloads
}

// deliver passes on the notices in another broker's payload.
func (n *notices) deliver(payload string) {
	fields := strings.Split(payload, " ")
	if fields[0] == n.sender {
		return
	}
	n.handling.Lock()
	defer n.handling.Unlock()
	for _, field := range fields[1:] {
		for handle := range n.handlers {
			if notice, err := base64.StdEncoding.DecodeString(field); err == nil {
				(*handle)(notice)
			}
		}
	}
}
