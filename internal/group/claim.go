package group

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	// claimLifetime is how long a coordinator answers from memory after it last
	// saw its claim in the catalog. It is well under the shortest session, so a
	// deposed one falls silent before its successor can expire a member.
	claimLifetime = time.Second
	// catalogTimeout bounds each of a live group's calls on the catalog.
	catalogTimeout = 15 * time.Second
)

// hold makes sure that this broker may answer for the group, loading it if
// need be. If it fails, the group is unloaded.
func (g *liveGroup) hold(absent ifAbsent) error {
	confirmed, err := g.standing(absent)
	switch {
	case err != nil:
		return err
	case !g.c.coordinates(g.id):
		g.unload(ErrNotCoordinator)
		return ErrNotCoordinator
	case confirmed.IsZero():
		return g.load(absent)
	case time.Since(confirmed) >= claimLifetime:
		return g.confirm()
	}
	return nil
}

// standing returns when the claim was last known to stand, or zero before it is made.
func (g *liveGroup) standing(absent ifAbsent) (confirmed time.Time, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.unloaded == nil:
		return g.confirmed, nil
	case absent == refuse && errors.Is(g.unloaded, ErrNotFound):
		return time.Time{}, ErrNotFound
	}
	return time.Time{}, errUnloaded
}

// load claims the group and reads it. The claim is a write even if the record
// names this broker already, for it fences all that an earlier claim has in flight.
func (g *liveGroup) load(absent ifAbsent) error {
	g.turn.Lock()
	defer g.turn.Unlock()
	if confirmed, err := g.standing(absent); err != nil || !confirmed.IsZero() {
		return err // the request ahead of this one has done the work
	}

	ctx, cancel := context.WithTimeout(g.c.lifetime, catalogTimeout)
	defer cancel()
	started := time.Now()
	var loaded *rules
	version, err := catalog.Update(ctx, g.c.config.Catalog, []string{g.keys.record()}, func(r catalog.Reader, b *catalog.Batch) error {
		stored, version, err := readGroup(ctx, r, g.id)
		if err != nil {
			return err
		}
		if version == catalog.Absent && absent == refuse {
			return ErrNotFound
		}
		loaded = g.c.restore(time.Now(), stored)
		b.Check(g.keys.record(), version)
		g.put(b, loaded.snapshot())
		return nil
	})
	if err != nil {
		return g.fail(retryable(err))
	}
	g.version = version
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rules, g.confirmed = loaded, started
	if g.unloaded == nil {
		g.setTimer()
	}
	return nil
}

// confirm checks that the record still holds our claim. It goes by the claim
// and not the version, which a write of our own may be changing.
func (g *liveGroup) confirm() error {
	ctx, cancel := context.WithTimeout(g.c.lifetime, catalogTimeout)
	defer cancel()
	started := time.Now()
	entry, err := catalog.GetOne(ctx, g.c.config.Catalog, g.keys.record())
	if err != nil {
		return g.fail(retryable(err))
	}
	if !entry.Exists() {
		return g.fail(ErrNotCoordinator)
	}
	r, err := decodeRecord(entry)
	if err != nil {
		return g.fail(err)
	}
	if r.Claim != g.claim {
		return g.fail(ErrNotCoordinator)
	}
	g.noteConfirmed(started)
	return nil
}

func (g *liveGroup) noteConfirmed(at time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if at.After(g.confirmed) {
		g.confirmed = at
	}
}

func (g *liveGroup) put(b *catalog.Batch, s snapshot) {
	b.Put(g.keys.members(), codec.Marshal(format, s))
	b.Put(g.keys.record(), codec.Marshal(format, record{
		Summary:     s.summary(g.id),
		Coordinator: g.c.config.Router.Self().ID,
		Claim:       g.claim,
	}))
}

// save makes s durable. The caller has the turn to itself.
func (g *liveGroup) save(s snapshot) error {
	var b catalog.Batch
	g.put(&b, s)
	version, err := g.commit(&b)
	if err != nil {
		return err
	}
	g.version = version
	g.c.config.Logger.Debug("group changed", "group", g.id, "type", s.Type, "state", s.summary(g.id).State,
		"generation", s.Generation, "epoch", s.Consumer.Epoch, "members", len(s.Members)+len(s.Consumer.Members))
	return nil
}

// commit applies b if the claim stands. The caller holds the turn. If it is one
// of b's own checks that fails, the error is catalog.ErrConflict and the group stays.
func (g *liveGroup) commit(b *catalog.Batch) (catalog.Version, error) {
	ctx, cancel := context.WithTimeout(g.c.lifetime, catalogTimeout)
	defer cancel()
	started := time.Now()
	conditional := len(b.Checks) > 0
	b.Check(g.keys.record(), g.version)
	version, err := g.c.config.Catalog.Commit(ctx, b)
	switch {
	case errors.Is(err, catalog.ErrConflict) && conditional:
		return catalog.Absent, cmp.Or(g.confirm(), err)
	case errors.Is(err, catalog.ErrConflict):
		return catalog.Absent, g.fail(ErrNotCoordinator)
	case err != nil:
		return catalog.Absent, g.fail(retryable(err))
	}
	g.noteConfirmed(started)
	return version, nil
}

// fail unloads a group whose state in memory may not be the catalog's, and returns err.
func (g *liveGroup) fail(err error) error {
	g.unload(err)
	if !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrNotCoordinator) && g.c.lifetime.Err() == nil {
		g.c.config.Logger.Warn("group will be loaded again at its next request", "group", g.id, "error", err)
	}
	return err
}
