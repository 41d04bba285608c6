package registry

import (
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/registry/schema"
)

// digest stands for some content.
type digest string

func digestOf(parts ...any) digest {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		panic(err) // the parts are strings, references, and what JSON was decoded into
	}
	return digest(hex.EncodeToString(hash.Sum(nil)[:16]))
}

// digests is what a schema is recognised by.
type digests struct {
	Exact  digest `json:"exact"`
	Normal digest `json:"normal"`
	Extras digest `json:"extras,omitempty"` // of its metadata and rules, if it has any
}

// stored is the value of a schema's key.
type stored struct {
	Definition
	GUID    uuid.UUID `json:"guid"`
	Digests digests   `json:"digests"`
}

// indexKeys returns the keys that lead to a schema.
func (st stored) indexKeys(id ID) []string {
	prefixes := []string{digestPrefix(st.Digests.Exact + st.Digests.Extras), digestPrefix(st.Digests.Normal + st.Digests.Extras), guidPrefix(st.GUID)}
	for _, r := range st.References {
		prefixes = append(prefixes, referrersPrefix(r))
	}
	for i := range prefixes {
		prefixes[i] += id.padded()
	}
	return prefixes
}

func (s *state) stored(id ID) (st stored, err error) {
	if _, err = s.load(schemaKey(id), &st); err == nil && st.Text == "" {
		err = ErrSchemaNotFound.Errorf("Schema %d not found", id)
	}
	return st, err
}

func (s *state) store(id ID, st stored) {
	s.lastID = max(s.lastID, id)
	s.put(schemaKey(id), st)
	for _, key := range st.indexKeys(id) {
		s.batch.Put(key, marker)
	}
}

// release takes a schema from a subject.
func (s *state) release(id ID, subject string) error {
	s.batch.Delete(usersPrefix(id) + subject)
	users, err := s.names(usersPrefix(id))
	if err != nil || len(users) > 1 {
		return err
	}
	st, err := s.stored(id)
	for _, key := range append(st.indexKeys(id), schemaKey(id)) {
		s.batch.Delete(key)
	}
	return err
}

func (s *state) entry(subject string, v version) (Entry, error) {
	st, err := s.stored(v.ID)
	return Entry{Subject: subject, Version: v.Number, ID: v.ID, GUID: st.GUID, Deleted: v.Deleted, Definition: st.Definition}, err
}

// source follows references to versions that are soft deleted too, since old messages need them.
func (s *state) source(d Definition) (schema.Source, error) {
	return gather(d, func(r Reference) (Definition, error) {
		e, err := s.version(r.Subject, r.Version, All)
		return e.Definition, err
	})
}

func (s *state) parse(d Definition) (schema.Schema, error) {
	source, err := s.source(d)
	var parsed schema.Schema
	if err == nil {
		parsed, err = schema.Parse(source)
	}
	if errors.Is(err, schema.ErrInvalid) {
		return nil, ErrInvalidSchema.Errorf("%v", err)
	}
	return parsed, err
}

// candidate is a definition from a client, checked.
type candidate struct {
	stored
	parsed schema.Schema
}

func (s *state) check(d Definition) (c candidate, err error) {
	if size := len(d.Text) + len(d.Metadata) + len(d.Rules); size > schema.MaxBytes {
		return c, ErrTooLarge.Errorf("the schema has %d bytes, and the limit is %d", size, schema.MaxBytes)
	}
	d.Format = cmp.Or(d.Format, schema.FormatAvro)
	if d.References, err = s.pin(d.References); err != nil {
		return c, err
	}
	if c.parsed, err = s.parse(d); err != nil {
		return c, err
	}
	c.Definition = d
	c.Digests.Exact = digestOf("exact", d.Format, c.parsed.Canonical(), d.References)
	var references []Reference
	if d.Format != schema.FormatAvro { // whose normal form has its references in it
		references = slices.SortedFunc(slices.Values(d.References), func(a, b Reference) int { return cmp.Compare(a.Name, b.Name) })
	}
	c.Digests.Normal = digestOf("normal", d.Format, c.parsed.Normal(), references)
	return c, c.setExtras(d.Metadata, d.Rules)
}

// pin replaces Latest with the version that it now stands for.
func (s *state) pin(references []Reference) (pinned []Reference, _ error) {
	if len(references) > schema.MaxImports {
		return nil, ErrInvalidSchema.Errorf("the schema has %d references, and the limit is %d", len(references), schema.MaxImports)
	}
	for _, r := range references {
		if r.Name == "" || len(r.Name) > maxSubjectBytes {
			return nil, ErrInvalidSchema.Errorf("the reference to subject %.100q needs a name of 1 to %d bytes", r.Subject, maxSubjectBytes)
		}
		if r.Version == Latest {
			e, err := s.version(r.Subject, Latest, Live)
			if IsNotFound(err) {
				return nil, ErrInvalidSchema.Errorf("reference %s is to subject %q, which does not exist", r.Name, r.Subject)
			} else if err != nil {
				return nil, err
			}
			r.Version = e.Version
		}
		pinned = append(pinned, r)
	}
	return pinned, nil
}

func (st *stored) setExtras(metadata, rules json.RawMessage) error {
	var values [2]map[string]any
	extras := [2]json.RawMessage{metadata, rules}
	for i, raw := range extras {
		if raw != nil && json.Unmarshal(raw, &values[i]) != nil {
			return ErrInvalidSchema.Errorf("metadata and ruleSet must be objects")
		}
		if values[i] == nil {
			extras[i] = nil
		}
	}
	if st.Metadata, st.Rules, st.Digests.Extras = extras[0], extras[1], ""; st.Metadata != nil || st.Rules != nil {
		st.Digests.Extras = digestOf(values)
	}
	return nil
}

// guidOf gives a schema that has no metadata or rules the GUID that Confluent's registry gives the same text.
func guidOf(d Definition) uuid.UUID {
	data := []byte(d.Text)
	for _, r := range d.References {
		data = binary.BigEndian.AppendUint32(append(data, r.Name+r.Subject...), uint32(r.Version))
	}
	return md5.Sum(slices.Concat(data, d.Metadata, d.Rules))
}
