package pebble

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// snapshot is the database as of one sync, shared by its readers.
type snapshot struct {
	view  *pebble.Snapshot
	users atomic.Int32
}

func newSnapshot(db *pebble.DB) *snapshot {
	s := &snapshot{view: db.NewSnapshot()}
	s.users.Store(1)
	return s
}

func (s *snapshot) release() {
	if s.users.Add(-1) == 0 {
		_ = s.view.Close() // it only unlinks the snapshot
	}
}

func (s *snapshot) Get(_ context.Context, keys ...string) ([]catalog.Entry, error) {
	entries := make([]catalog.Entry, len(keys))
	var stored []byte
	for i, key := range keys {
		stored = storedKey(stored, key)
		value, closer, err := s.view.Get(stored)
		if errors.Is(err, pebble.ErrNotFound) {
			entries[i].Key = key
			continue
		}
		if err != nil {
			return nil, unavailable(err)
		}
		entries[i], err = decodeEntry(key, value)
		if err = errors.Join(err, closer.Close()); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (s *snapshot) Scan(_ context.Context, r catalog.Range) (entries []catalog.Entry, err error) {
	bounds := pebble.IterOptions{LowerBound: storedKey(nil, r.Start), UpperBound: []byte{keyPrefix + 1}}
	if r.End != "" {
		if r.End <= r.Start {
			return nil, nil
		}
		bounds.UpperBound = storedKey(nil, r.End)
	}
	it, err := s.view.NewIter(&bounds)
	if err != nil {
		return nil, unavailable(err)
	}
	defer func() {
		if closeErr := it.Close(); closeErr != nil {
			entries, err = nil, unavailable(closeErr)
		}
	}()
	for more := it.First(); more; more = len(entries) != r.Limit && it.Next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return nil, unavailable(err)
		}
		entry, err := decodeEntry(string(it.Key()[1:]), value)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func decodeEntry(key string, stored []byte) (catalog.Entry, error) {
	if len(stored) < versionBytes {
		return catalog.Entry{}, fmt.Errorf("catalog key %q: %w", key, codec.ErrDamaged)
	}
	return catalog.Entry{
		Key:     key,
		Value:   bytes.Clone(stored[versionBytes:]),
		Version: catalog.Version(binary.BigEndian.Uint64(stored)),
	}, nil
}
