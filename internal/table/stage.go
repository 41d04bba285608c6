package table

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// stage is a catalog batch being filled. Its Get sees the batch's own writes,
// under the versions that they replace, so that one step can build on another.
// A key that it deletes reads as an empty object.
type stage struct {
	catalog.Reader
	batch *catalog.Batch
}

func (s stage) Get(ctx context.Context, keys ...string) ([]catalog.Entry, error) {
	entries, err := s.Reader.Get(ctx, keys...)
	for _, w := range s.batch.Writes {
		if i := slices.Index(keys, w.Key); err == nil && i >= 0 {
			if entries[i].Value = w.Value; w.Delete {
				entries[i].Value = codec.Marshal(format, struct{}{})
			}
		}
	}
	return entries, err
}

func (s stage) deletes(key string) bool {
	return slices.ContainsFunc(s.batch.Writes, func(w catalog.Write) bool { return w.Key == key && w.Delete })
}

func (s stage) topic(ctx context.Context, id topic.ID) (*topic.Topic, error) {
	source, err := topic.Read(ctx, s, id)
	if err == nil {
		s.batch.Check(topic.Key(id), source.Version)
	}
	return source, err
}

// create starts a table at the first message that its topic still has, or at its end.
func (s stage) create(ctx context.Context, next state, source *topic.Topic, d Definition, fromNow bool) error {
	taken, err := catalog.GetOne(ctx, s, stateKey(next.Name))
	if err != nil {
		return err
	}
	if taken.Exists() && !s.deletes(taken.Key) {
		return refuse(ErrExists, "there is already a table named %s", next.Name)
	}
	bounds, err := log.ReadBounds(ctx, s, source)
	if err != nil {
		return err
	}
	next.ID, next.Topic, next.version = tableID(rand.Text()), source.ID, taken.Version
	all := make(tail, len(bounds))
	for i, partition := range bounds {
		end := position{partition.End, partition.Appended}
		if all[i] = (span{end, end}); !fromNow && partition.Start < partition.End {
			all[i].from = position{partition.Start, partition.Appended - partition.Bytes}
		}
		next.Written = append(next.Written, all[i].from)
	}
	next.backfill(all)
	return s.save(ctx, next, d)
}

// save adds a table's state and definition to the batch.
func (s stage) save(ctx context.Context, next state, d Definition) error {
	s.batch.Put(next.ID.definitionKey(), codec.Marshal(format, d))
	if err := s.enrol(ctx, next.Topic, next.Name, &member{Rejects: d.Reject}); err != nil {
		return err
	}
	return next.save(ctx, s, s.batch)
}

// drop ends a table, and leaves its files for purge.
func (s stage) drop(ctx context.Context, name string) error {
	old, err := readState(ctx, s, name)
	if err != nil {
		return err
	}
	s.batch.Check(stateKey(name), old.version)
	s.batch.Delete(stateKey(name))
	s.batch.Delete(old.ID.definitionKey())
	s.batch.Delete(old.ID.claimKey())
	s.batch.Put(old.ID.droppedKey(), codec.Marshal(format, old.ID))
	if err := s.enrol(ctx, old.Topic, name, nil); err != nil {
		return err
	}
	return log.DropHold(ctx, s, s.batch, old.Topic, old.ID.holdName())
}

func (s stage) dropAll(ctx context.Context, id topic.ID) error {
	all, err := s.members(ctx, id)
	for name := range all {
		if err == nil {
			err = s.drop(ctx, name)
		}
	}
	return err
}
