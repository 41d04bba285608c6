package catalog

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/penstock-io/penstock/internal/codec"
)

// Range selects the keys from Start up to, but not including, End.
type Range struct {
	Start string
	End   string // empty for no upper bound
	Limit int    // zero for no limit
}

// Prefix selects the keys that begin with prefix.
func Prefix(prefix string) Range {
	end := []byte(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return Range{Start: prefix, End: string(end)}
}

// After returns the part of r that follows key.
func (r Range) After(key string) Range {
	r.Start = key + "\x00"
	return r
}

const defaultPageEntries = 512

// Walk yields every entry in a range, reading r.Limit of them at a time. The
// pages come from one moment only if the reader is a snapshot.
func Walk(ctx context.Context, reader Reader, r Range) iter.Seq2[Entry, error] {
	if r.Limit == 0 {
		r.Limit = defaultPageEntries
	}
	return func(yield func(Entry, error) bool) {
		for rest := r; ; {
			page, err := reader.Scan(ctx, rest)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
			if len(page) < rest.Limit {
				return
			}
			rest = rest.After(page[len(page)-1].Key)
		}
	}
}

// ReadAll decodes every value in a range as JSON of a format up to newest.
func ReadAll[T any](ctx context.Context, r Reader, keys Range, newest codec.Format) (all []T, _ error) {
	for e, err := range Walk(ctx, r, keys) {
		if err != nil {
			return nil, err
		}
		var v T
		if err := codec.Unmarshal(e.Value, newest, &v); err != nil {
			return nil, fmt.Errorf("read catalog key %q: %w", e.Key, err)
		}
		all = append(all, v)
	}
	return all, nil
}

// Read is ReadAll for one key, which leaves v as it is if it is Absent.
func Read(ctx context.Context, r Reader, key string, newest codec.Format, v any) (Version, error) {
	e, err := GetOne(ctx, r, key)
	if err != nil || !e.Exists() {
		return Absent, err
	}
	if err := codec.Unmarshal(e.Value, newest, v); err != nil {
		return Absent, fmt.Errorf("read catalog key %q: %w", key, err)
	}
	return e.Version, nil
}

// Amend is Update for the value at one key, which decide is given and the batch depends on. Without one, it returns missing.
func Amend[T any](ctx context.Context, c Catalog, key string, newest codec.Format, missing error, decide func(T, *Batch) error) error {
	_, err := Update(ctx, c, []string{key}, func(r Reader, b *Batch) error {
		var value T
		version, err := Read(ctx, r, key, newest, &value)
		if err != nil || version == Absent {
			return cmp.Or(err, missing)
		}
		b.Check(key, version)
		return decide(value, b)
	})
	return err
}
