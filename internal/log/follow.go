package log

import (
	"context"
	"encoding/binary"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/topic"
)

// In a cluster another broker may move a head. A notice usually says so at
// once, and without one a remembered head is read again when it is this old.
const (
	fetchHeadLife  = 500 * time.Millisecond
	upkeepHeadLife = 5 * time.Second

	rereadTimeout = time.Second
	// noticePause is the least time between two notices, each of which costs the catalog a transaction.
	noticePause = 20 * time.Millisecond

	// A notice is this byte and then partitions, each a topic's id and an index.
	headsNotice          = 'h'
	noticePartitionBytes = len(topic.ID{}) + 4
)

// sinceStart is a clock that fits an atomic and never goes back.
func (l *Log) sinceStart() int64 { return int64(time.Since(l.started)) }

// rereadOld renews the heads that have not been read for a time, if other brokers can move them.
// A failure leaves them as they were: a stale head only delays.
func (l *Log) rereadOld(ctx context.Context, ps []*partition, life time.Duration) {
	if !l.config.Shared {
		return
	}
	var old []*partition
	now := l.sinceStart()
	for _, p := range ps {
		if at := p.readAt.Load(); (at == 0 || now-at >= int64(life)) && p.readAt.CompareAndSwap(at, now) {
			old = append(old, p)
		}
	}
	if len(old) > 0 {
		ctx, cancel := context.WithTimeout(ctx, rereadTimeout)
		defer cancel()
		_, _ = headsOf(ctx, l.config.Catalog, old, true)
	}
}

// hear has the next reader of each partition in a notice ask the catalog.
func (l *Log) hear(notice []byte) {
	if len(notice) == 0 || notice[0] != headsNotice {
		return
	}
	for rest := notice[1:]; len(rest) >= noticePartitionBytes; rest = rest[noticePartitionBytes:] {
		if p := l.partitions.find(Partition{topic.ID(rest), int32(binary.BigEndian.Uint32(rest[len(topic.ID{}):]))}); p != nil {
			p.doubt()
		}
	}
}

// herald tells the other brokers which partitions have grown.
type herald struct {
	ready chan struct{} // nil where there are no notices

	mu    sync.Mutex
	grown map[*partition]struct{}
}

func (h *herald) add(p *partition) {
	if h.ready == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.grown[p] = struct{}{}
	select {
	case h.ready <- struct{}{}:
	default:
	}
}

// take returns a notice of as many partitions as fit. The rest are found by reading.
func (h *herald) take() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	notice := []byte{headsNotice}
	for p := range h.grown {
		if len(notice)+noticePartitionBytes <= catalog.MaxNoticeBytes {
			notice = append(notice, p.key[len(headPrefix):]...)
		}
	}
	clear(h.grown)
	return notice
}

// startNotices sends and hears notices until ctx ends, if the catalog carries them.
func (l *Log) startNotices(ctx context.Context) {
	shared, carries := l.config.Catalog.(catalog.Shared)
	if !carries {
		return
	}
	l.herald.ready, l.herald.grown = make(chan struct{}, 1), map[*partition]struct{}{}
	stop := shared.Listen(l.hear)
	l.running.Go(func() {
		defer stop()
		for {
			select {
			case <-l.herald.ready:
				shared.Announce(l.herald.take())
				time.Sleep(noticePause)
			case <-ctx.Done():
				return
			}
		}
	})
}
