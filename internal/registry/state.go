package registry

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	format codec.Format = 1

	lastIDKey     = "r/n"
	subjectPrefix = "r/s/"
	configPrefix  = "r/c/"
	modePrefix    = "r/m/"
)

func schemaKey(id ID) string             { return "r/i/" + id.padded() }
func digestPrefix(d digest) string       { return "r/d/" + string(d) + "/" }
func guidPrefix(guid uuid.UUID) string   { return "r/g/" + guid.String() + "/" }
func usersPrefix(id ID) string           { return "r/u/" + id.padded() + "/" }
func referrersPrefix(r Reference) string { return fmt.Sprintf("r/r/%s\x00%d/", r.Subject, r.Version) }

// padded sorts as the number does.
func (id ID) padded() string { return fmt.Sprintf("%010d", id) }

// marker is the value of a key that says it all.
var marker = codec.Marshal(format, true)

// Registry is the schemas in a catalog. It holds no state of its own.
type Registry struct{ catalog catalog.Catalog }

// New returns the registry in a catalog.
func New(c catalog.Catalog) *Registry { return &Registry{c} }

// state is the registry at one moment and, in an update, the changes to it.
// Its reads do not see its changes.
type state struct {
	ctx    context.Context
	reader catalog.Reader
	batch  *catalog.Batch
	lastID ID
}

// view returns what read finds in a snapshot.
func view[T any](ctx context.Context, r *Registry, read func(*state) (T, error)) (result T, err error) {
	err = r.catalog.View(ctx, func(reader catalog.Reader) (err error) {
		result, err = read(&state{ctx: ctx, reader: reader})
		return err
	})
	return result, err
}

// update commits what decide stages. Unlike catalog.Update it first decides on
// a snapshot, since a refusal must not come of reads from different moments.
func update[T any](ctx context.Context, r *Registry, decide func(*state) (T, error)) (result T, err error) {
	step := func(reader catalog.Reader, b *catalog.Batch) error {
		s := &state{ctx: ctx, reader: reader, batch: b}
		version, err := s.load(lastIDKey, &s.lastID)
		if err != nil {
			return err
		}
		if result, err = decide(s); err == nil && !b.Empty() {
			b.Check(lastIDKey, version)
			s.put(lastIDKey, s.lastID)
		}
		return err
	}
	var b catalog.Batch
	err = r.catalog.View(ctx, func(reader catalog.Reader) error {
		b = catalog.Batch{}
		return step(reader, &b)
	})
	if err != nil || b.Empty() {
		return result, err
	}
	_, err = r.catalog.Commit(ctx, &b)
	for attempt := 1; errors.Is(err, catalog.ErrConflict) && attempt < catalog.MaxAttempts; attempt++ {
		_, err = r.catalog.CommitLocked(ctx, []string{lastIDKey}, step)
	}
	return result, err
}

// load leaves value as it is if the key is absent.
func (s *state) load(key string, value any) (catalog.Version, error) {
	e, err := catalog.GetOne(s.ctx, s.reader, key)
	if err != nil || !e.Exists() {
		return catalog.Absent, err
	}
	return e.Version, unmarshal(e, value)
}

func unmarshal(e catalog.Entry, value any) error {
	if err := codec.Unmarshal(e.Value, format, value); err != nil {
		return fmt.Errorf("catalog key %q: %w", e.Key, err)
	}
	return nil
}

func (s *state) put(key string, value any) { s.batch.Put(key, codec.Marshal(format, value)) }

// names returns what follows prefix in each key that has it.
func (s *state) names(prefix string) (names []string, _ error) {
	for e, err := range catalog.Walk(s.ctx, s.reader, catalog.Prefix(prefix)) {
		if err != nil {
			return nil, err
		}
		names = append(names, strings.TrimPrefix(e.Key, prefix))
	}
	return names, nil
}

// ids is names for keys that end in an id.
func (s *state) ids(prefix string) ([]ID, error) {
	names, err := s.names(prefix)
	ids := make([]ID, len(names))
	for i, name := range names {
		id, err := strconv.ParseInt(name, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("catalog key %q: %w", prefix+name, codec.ErrDamaged)
		}
		ids[i] = ID(id)
	}
	return ids, err
}
