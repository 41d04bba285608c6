package group

import (
	"cmp"
	"time"

	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// rules is a group under both protocols. At most one of them has members, and
// the other refuses requests as an empty group does.
type rules struct {
	classic  *classic.Group
	consumer *consumer.Group
	kind     Type // of the protocol that last had members
}

// snapshot is the lasting state of rules.
type snapshot struct {
	classic.Snapshot
	Consumer consumer.Snapshot `json:"consumer,omitzero"`
	Type     Type              `json:"-"` // it is kept in the record
}

func (c *Coordinator) restore(now time.Time, s snapshot) *rules {
	return &rules{
		classic:  classic.Restore(now, s.Snapshot, c.config.InitialRebalanceDelay),
		consumer: consumer.Restore(now, s.Consumer, c.config.Timing),
		kind:     cmp.Or(s.Type, Classic),
	}
}

// noteType comes after a member may have joined: whoever joins an empty group decides its type.
func (r *rules) noteType() {
	if !r.consumer.Idle() {
		r.kind = Consumer
	} else if r.classic.State() != classic.Empty {
		r.kind = Classic
	}
}

func (r *rules) snapshot() snapshot {
	return snapshot{r.classic.Snapshot(), r.consumer.Snapshot(), r.kind}
}

func (s snapshot) summary(id string) Summary {
	if s.Type == Consumer {
		return Summary{ID: id, Type: Consumer, ProtocolType: classic.ConsumerType, State: s.Consumer.State}
	}
	return Summary{ID: id, Type: Classic, ProtocolType: s.ProtocolType, State: s.State}
}

// takeEffects returns the snapshot to save, if there is one, and the replies to send after that.
func (r *rules) takeEffects() (*snapshot, []classic.Reply) {
	effects := r.classic.TakeEffects()
	if r.consumer.TakeUnsaved() || effects.Snapshot != nil {
		return new(r.snapshot()), effects.Replies
	}
	return nil, effects.Replies
}

func (r *rules) empty() bool { return r.classic.State() == classic.Empty && r.consumer.Idle() }

// idle reports whether the group has no members and expects none.
func (r *rules) idle() bool { return r.classic.Idle() && r.consumer.Idle() }

func (r *rules) deadline() time.Time {
	if !r.consumer.Idle() {
		return r.consumer.Deadline()
	}
	return r.classic.Deadline()
}

func (r *rules) tick(now time.Time) {
	r.classic.Tick(now)
	r.consumer.Tick(now)
}

func (r *rules) leave(now time.Time, leaving []classic.Identity) []error {
	if r.consumer.Idle() {
		return r.classic.Leave(now, leaving)
	}
	errs := make([]error, len(leaving))
	for i, who := range leaving {
		errs[i] = r.consumer.Evict(now, who)
	}
	return errs
}

func (r *rules) usage() classic.Usage {
	if r.kind == Consumer {
		return r.consumer.Usage()
	}
	return r.classic.Usage()
}

func (r *rules) admitCommit(now time.Time, req CommitRequest) error {
	if r.kind == Consumer {
		return r.consumer.AdmitCommit(req.Identity, consumer.Epoch(req.Generation))
	}
	return r.classic.AdmitCommit(now, req.Identity, req.Generation)
}

func (r *rules) admitTransactional(req CommitRequest) error {
	if r.kind == Consumer {
		return r.consumer.AdmitTransactional(req.Identity, consumer.Epoch(req.Generation))
	}
	return r.classic.AdmitTransactional(req.Identity, req.Generation)
}
