package table

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	rosterKey     = "x/roster"
	membersPrefix = "x/topic/"
)

// member is what a topic's producers need to know of one of its tables.
type member struct {
	Rejects bool `json:"rejects,omitempty"`
}

// members is the tables of one topic, by name.
type members map[string]member

type membersRecord struct {
	Topic  topic.ID `json:"topic"`
	Tables members  `json:"tables"`
}

func membersKey(id topic.ID) string { return membersPrefix + id.String() }

// members returns a topic's tables, and makes the batch depend on them.
func (s stage) members(ctx context.Context, id topic.ID) (members, error) {
	record := membersRecord{Tables: members{}}
	e, err := catalog.GetOne(ctx, s, membersKey(id))
	if err == nil && e.Exists() {
		err = unmarshal(e, &record)
	}
	s.batch.Check(membersKey(id), e.Version)
	return record.Tables, err
}

// enrol lists a table under its topic, or for nil no longer does.
func (s stage) enrol(ctx context.Context, id topic.ID, name string, m *member) error {
	all, err := s.members(ctx, id)
	if delete(all, name); m != nil {
		all[name] = *m
	}
	if len(all) == 0 {
		s.batch.Delete(membersKey(id))
	} else {
		s.batch.Put(membersKey(id), codec.Marshal(format, membersRecord{id, all}))
	}
	s.batch.Put(rosterKey, codec.Marshal(format, struct{}{}))
	return err
}

// roster is this broker's copy of which topics have which tables.
type roster struct {
	refreshing sync.Mutex
	version    catalog.Version // of rosterKey
	byTopic    atomic.Pointer[map[topic.ID]members]
	met        sync.Map // the ids of the topics that have been written to since it last changed
}

// meet refreshes before a topic's first batch, so that a table made
// through another broker has its say even if producers start at once.
func (r *roster) meet(ctx context.Context, from catalog.Reader, id topic.ID) error {
	if _, met := r.met.Load(id); met {
		return nil
	}
	err := r.refresh(ctx, from)
	if err == nil {
		r.met.Store(id, nil)
	}
	return err
}

// refresh costs one read of one key when nothing has changed.
func (r *roster) refresh(ctx context.Context, from catalog.Reader) error {
	r.refreshing.Lock()
	defer r.refreshing.Unlock()
	mark, err := catalog.GetOne(ctx, from, rosterKey)
	if err != nil || mark.Version == r.version && r.load() != nil {
		return err
	}
	byTopic := map[topic.ID]members{}
	for e, err := range catalog.Walk(ctx, from, catalog.Prefix(membersPrefix)) {
		var record membersRecord
		if err == nil {
			err = unmarshal(e, &record)
		}
		if err != nil {
			return err
		}
		byTopic[record.Topic] = record.Tables
	}
	r.version = mark.Version
	r.byTopic.Store(&byTopic)
	r.met.Clear()
	return nil
}

// load returns nil before the first refresh.
func (r *roster) load() map[topic.ID]members {
	if loaded := r.byTopic.Load(); loaded != nil {
		return *loaded
	}
	return nil
}

// of returns a topic's tables, which the caller must not change.
func (r *roster) of(id topic.ID) members { return r.load()[id] }

func (r *roster) all() iter.Seq2[string, member] {
	return func(yield func(string, member) bool) {
		for _, tables := range r.load() {
			for name, m := range tables {
				if !yield(name, m) {
					return
				}
			}
		}
	}
}
