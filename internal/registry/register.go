package registry

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/registry/schema"
)

// Register adds e's definition to e's subject, unless that has it, and returns
// its version. e has an id if the subject is in ModeImport, and only then.
// With normalize, an order that has no meaning does not make a new schema.
func (r *Registry) Register(ctx context.Context, e Entry, normalize bool) (Entry, error) {
	return update(ctx, r, func(s *state) (Entry, error) {
		mode, err := s.writableMode(e.Subject)
		switch {
		case err != nil:
			return Entry{}, err
		case mode == ModeImport && e.ID > 0:
			return s.adopt(e)
		case mode == ModeImport:
			return Entry{}, ErrNotPermitted.Errorf("Subject %s is not in read-write mode; in IMPORT mode a schema needs an id", e.Subject)
		case e.ID > 0:
			return Entry{}, ErrNotPermitted.Errorf("Subject %s is not in import mode, so a schema cannot choose its id", e.Subject)
		}
		return s.register(e, normalize)
	})
}

// Import is Register in ModeImport, whichever writable mode the subject is in. It keeps e's
// id, version, GUID and deletion, checks no compatibility, and can be repeated.
func (r *Registry) Import(ctx context.Context, e Entry) (Entry, error) {
	return update(ctx, r, func(s *state) (Entry, error) {
		if _, err := s.writableMode(e.Subject); err != nil {
			return Entry{}, err
		}
		return s.adopt(e)
	})
}

// LookUp returns the version of a subject that has a definition.
func (r *Registry) LookUp(ctx context.Context, name string, d Definition, normalize bool, which Visibility) (Entry, error) {
	return view(ctx, r, func(s *state) (Entry, error) {
		sub, c, config, err := s.prepare(name, d)
		if err != nil {
			return Entry{}, err
		}
		versions, err := sub.existing(which)
		if err != nil {
			return Entry{}, err
		}
		if v, ok := c.findIn(versions, normalize || config.normalizes()); ok {
			return s.entry(name, v)
		}
		return Entry{}, ErrSchemaNotFound.Errorf("Schema not found")
	})
}

// prepare reads what a definition is to be judged by.
func (s *state) prepare(name string, d Definition) (sub subject, c candidate, config Config, err error) {
	if c, err = s.check(d); err != nil {
		return sub, c, config, err
	}
	if config, err = s.effectiveConfig(name); err != nil {
		return sub, c, config, err
	}
	sub, err = s.subject(name)
	return sub, c, config, err
}

// findIn returns the newest version that c matches. Like a serializer, c may
// leave out metadata and rules, and spell out the Avro types that a version refers to.
func (c candidate) findIn(versions []version, normalize bool) (version, bool) {
	normalize = normalize || c.Format == schema.FormatAvro && len(c.References) == 0
	for _, exactly := range []bool{true, false} {
		for _, v := range slices.Backward(versions) {
			same := v.Digests.Exact == c.Digests.Exact || !exactly && normalize && v.Digests.Normal == c.Digests.Normal
			if same && (c.Digests.Extras == "" || c.Digests.Extras == v.Digests.Extras) {
				return v, true
			}
		}
	}
	return version{}, false
}

func (s *state) register(e Entry, normalize bool) (Entry, error) {
	sub, c, config, err := s.prepare(e.Subject, e.Definition)
	if err != nil {
		return Entry{}, err
	}
	live, normalize := sub.visible(Live), normalize || config.normalizes()
	if v, ok := c.findIn(live, normalize); ok && (e.Version <= 0 || e.Version == v.Number) {
		return s.entry(sub.name, v)
	}
	if avro, ok := c.parsed.(*schema.Avro); ok && avro.BadDefault != nil {
		return Entry{}, ErrInvalidSchema.Errorf("%v: %v", schema.ErrInvalid, avro.BadDefault)
	}
	if e.Version > 0 && e.Version != sub.nextNumber() {
		return Entry{}, ErrInvalidSchema.Errorf("the next version of subject %s is %d, not %d", sub.name, sub.nextNumber(), e.Version)
	}
	problems, err := s.problems(c.parsed, config.Level, config.Level.against(live))
	if err != nil {
		return Entry{}, err
	}
	if len(problems) > 0 {
		return Entry{}, ErrIncompatible.Errorf("Schema being registered is incompatible with an earlier schema for subject %q, under %s: %s",
			sub.name, config.Level, strings.Join(problems, "; "))
	}
	if err := s.inherit(&c, live); err != nil {
		return Entry{}, err
	}
	id, st, err := s.identify(c, normalize)
	if err != nil {
		return Entry{}, err
	}
	return s.add(sub, version{Number: sub.nextNumber(), ID: id}, st)
}

// inherit keeps a serializer from dropping a subject's metadata and rules by not knowing of them.
func (s *state) inherit(c *candidate, live []version) error {
	if len(live) == 0 || live[len(live)-1].Digests.Extras == "" {
		return nil
	}
	extras, err := s.stored(live[len(live)-1].ID)
	if err != nil {
		return err
	}
	if c.Metadata != nil {
		extras.Metadata = c.Metadata
	}
	if c.Rules != nil {
		extras.Rules = c.Rules
	}
	return c.setExtras(extras.Metadata, extras.Rules)
}

// identify returns the id that a schema has under any subject, or stores it under a new one.
func (s *state) identify(c candidate, normalize bool) (ID, stored, error) {
	wanted := []digest{c.Digests.Exact}
	if normalize {
		wanted = append(wanted, c.Digests.Normal)
	}
	for _, d := range wanted {
		ids, err := s.ids(digestPrefix(d + c.Digests.Extras))
		if err != nil {
			return 0, stored{}, err
		}
		if len(ids) > 0 {
			st, err := s.stored(ids[0])
			return ids[0], st, err
		}
	}
	if s.lastID == math.MaxInt32 {
		return 0, stored{}, ErrNotPermitted.Errorf("there is no id after %d, which has been used", s.lastID)
	}
	c.Text = schema.Compact(c.Text)
	c.GUID = guidOf(c.Definition)
	s.store(s.lastID+1, c.stored)
	return s.lastID, c.stored, nil
}

func (s subject) nextNumber() int32 {
	if len(s.Versions) == 0 {
		return 1
	}
	return s.Versions[len(s.Versions)-1].Number + 1
}

func (s *state) add(sub subject, v version, st stored) (Entry, error) {
	if len(sub.Versions) >= maxVersions || v.Number < 1 {
		return Entry{}, ErrNotPermitted.Errorf("subject %s can have no more versions; delete some permanently", sub.name)
	}
	v.Digests = st.Digests
	versions := append(slices.Clone(sub.Versions), v)
	slices.SortFunc(versions, func(a, b version) int { return cmp.Compare(a.Number, b.Number) })
	return Entry{Subject: sub.name, Version: v.Number, ID: v.ID, GUID: st.GUID, Deleted: v.Deleted, Definition: st.Definition}, s.save(sub, versions)
}

// adopt registers an entry of another registry. It never changes what an id or a version means.
func (s *state) adopt(e Entry) (Entry, error) {
	if e.ID < 1 {
		return Entry{}, ErrInvalidSchema.Errorf("an imported schema needs an id")
	}
	sub, c, _, err := s.prepare(e.Subject, e.Definition)
	if err != nil {
		return Entry{}, err
	}
	st, err := s.stored(e.ID)
	switch {
	case errors.Is(err, ErrSchemaNotFound):
		if st, st.GUID = c.stored, e.GUID; e.GUID == uuid.Nil {
			st.GUID = guidOf(c.Definition)
		}
		s.store(e.ID, st)
	case err != nil:
		return Entry{}, err
	case st.Digests != c.Digests:
		return Entry{}, ErrNotPermitted.Errorf("Overwrite new schema with id %d is not permitted: that id is another schema here", e.ID)
	}
	at := slices.IndexFunc(sub.Versions, func(v version) bool {
		return v.Number == e.Version || e.Version <= 0 && v.ID == e.ID && !v.Deleted
	})
	switch {
	case at < 0:
		return s.add(sub, version{Number: cmp.Or(max(e.Version, 0), sub.nextNumber()), ID: e.ID, Deleted: e.Deleted}, st)
	case sub.Versions[at].ID != e.ID:
		return Entry{}, ErrNotPermitted.Errorf("version %d of subject %s is schema %d here, not %d", e.Version, sub.name, sub.Versions[at].ID, e.ID)
	case sub.Versions[at].Deleted != e.Deleted:
		sub.Versions[at].Deleted = e.Deleted
		if err := s.save(sub, sub.Versions); err != nil {
			return Entry{}, err
		}
	}
	return s.entry(sub.name, sub.Versions[at])
}
