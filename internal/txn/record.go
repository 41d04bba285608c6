package txn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"reflect"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	format codec.Format = 1

	statePrefix   = "n/t/"
	ongoingPrefix = "n/o/"
)

// keyOf stands a digest in for the id, which can be too long for a database's index.
func keyOf(prefix, id string) string {
	digest := sha256.Sum256([]byte(id))
	return prefix + string(digest[:16])
}

// record is a state as the catalog has it. One that is absent has only its ID.
type record struct {
	State
	version catalog.Version
}

// ongoing is enough of an open transaction to time it out.
type ongoing struct {
	ID        string   `json:"id"`
	Producer  Producer `json:"producer"`
	StartedMs int64    `json:"startedMs"`
	TimeoutMs int32    `json:"timeoutMs"`
}

func (s State) ongoing() ongoing { return ongoing{s.ID, s.Producer, s.StartedMs, s.TimeoutMs} }

func read(ctx context.Context, r catalog.Reader, id string) (record, error) {
	e, err := catalog.GetOne(ctx, r, keyOf(statePrefix, id))
	found := record{State{Producer: NoProducer, Previous: NoProducer}, e.Version}
	if err == nil && e.Exists() {
		err = codec.Unmarshal(e.Value, format, &found.State)
	}
	if found.ID = id; err != nil {
		return found, fmt.Errorf("read transactional id %q: %w", id, err)
	}
	return found, nil
}

// walk yields the values under a prefix, with their versions.
func walk[T any](ctx context.Context, r catalog.Reader, prefix string, versioned func(*T, catalog.Version)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for e, err := range catalog.Walk(ctx, r, catalog.Prefix(prefix)) {
			var value T
			if err == nil {
				err = codec.Unmarshal(e.Value, format, &value)
			}
			if versioned(&value, e.Version); !yield(value, err) || err != nil {
				return
			}
		}
	}
}

func records(ctx context.Context, r catalog.Reader) iter.Seq2[record, error] {
	return walk(ctx, r, statePrefix, func(found *record, version catalog.Version) { found.version = version })
}

// is reports whether a step leaves the record as it is.
func (r record) is(next State) bool { return reflect.DeepEqual(r.State, next) }

// replace adds to b the state that follows the record.
func (r record) replace(b *catalog.Batch, next State, nowMs int64) {
	next.UpdatedMs = nowMs
	b.Check(keyOf(statePrefix, r.ID), r.version)
	b.Put(keyOf(statePrefix, r.ID), codec.Marshal(format, next))
	switch was, is := r.Phase == Ongoing, next.Phase == Ongoing; {
	case is && !was:
		b.Put(keyOf(ongoingPrefix, r.ID), codec.Marshal(format, next.ongoing()))
	case was && !is:
		b.Delete(keyOf(ongoingPrefix, r.ID))
	}
}
