// Package catalog defines the ordered key-value store that holds everything
// Penstock knows apart from message bytes.
//
// A batch applies whole or not at all, and only if the keys it checks still
// have the versions it names. No read sees a batch before it is durable.
// Each package owns a key prefix and the encoding of its values.
package catalog

import (
	"context"
	"errors"
)

// Version identifies the batch that last wrote a key. None is ever reused.
type Version uint64

// Absent is the version of a key that does not exist.
const Absent Version = 0

var (
	// ErrConflict means that a checked key had changed, and nothing was written.
	ErrConflict = errors.New("catalog: a checked key has changed")
	// ErrUnavailable wraps every failure of the catalog itself. A write that
	// reports it may still have been applied.
	ErrUnavailable = errors.New("the catalog is unavailable")
)

// Entry is a key as a reader saw it. Keys may hold any bytes.
type Entry struct {
	Key     string
	Value   []byte
	Version Version
}

// Exists reports whether the key was there.
func (e Entry) Exists() bool { return e.Version != Absent }

// Reader reads entries.
type Reader interface {
	// Get returns one entry for each key, in order, all from one moment.
	Get(ctx context.Context, keys ...string) ([]Entry, error)
	// Scan returns the entries in a range in key order, all from one moment.
	Scan(ctx context.Context, r Range) ([]Entry, error)
}

// Catalog is safe for concurrent use.
type Catalog interface {
	Reader
	// View calls read with a snapshot. Keep it short: an open snapshot slows writers.
	View(ctx context.Context, read func(Reader) error) error
	// Commit applies b durably and returns the version of the keys it put.
	Commit(ctx context.Context, b *Batch) (Version, error)
	// CommitLocked keeps other writers off the lock keys, calls decide, and
	// commits its batch, so that a slow writer cannot be starved by quick ones.
	// decide reads only through its Reader and must not commit. An error from
	// it is returned as it is.
	CommitLocked(ctx context.Context, lock []string, decide Decide) (Version, error)
	// Close releases the catalog once its users have stopped.
	Close() error
}

// Decide reads what it needs and fills in a batch. It may be called more than
// once, each time with an empty batch. A batch left empty is not committed.
type Decide func(r Reader, b *Batch) error

// MaxAttempts bounds the retries of an update that keeps meeting conflicts on
// keys that it did not lock.
const MaxAttempts = 32

// Update commits what decide decides. It tries once without locks, and after
// a conflict with the lock keys held.
func Update(ctx context.Context, c Catalog, lock []string, decide Decide) (Version, error) {
	var b Batch
	if err := decide(c, &b); err != nil || b.Empty() {
		return Absent, err
	}
	version, err := c.Commit(ctx, &b)
	for attempt := 1; errors.Is(err, ErrConflict) && attempt < MaxAttempts; attempt++ {
		version, err = c.CommitLocked(ctx, lock, decide)
	}
	return version, err
}

// Holds reports whether checks would pass now.
func Holds(ctx context.Context, r Reader, checks []Check) (bool, error) {
	keys := make([]string, len(checks))
	for i, check := range checks {
		keys[i] = check.Key
	}
	entries, err := r.Get(ctx, keys...)
	for i, e := range entries {
		if e.Version != checks[i].Version {
			return false, err
		}
	}
	return err == nil, err
}

// GetOne reads a single key.
func GetOne(ctx context.Context, r Reader, key string) (Entry, error) {
	entries, err := r.Get(ctx, key)
	if err != nil {
		return Entry{}, err
	}
	return entries[0], nil
}
