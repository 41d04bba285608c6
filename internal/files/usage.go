package files

import (
	"context"
	"fmt"
	"iter"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	livePrefix = "f/live/"
	deadPrefix = "f/dead/"

	usageFormat codec.Format = 1
)

// Usage is the catalog's record of a file.
type Usage struct {
	ID      ID
	Kind    Kind
	Size    int64 // with padding and refused batches
	Claimed int64 // bytes that were ever live
	Live    int64
	Open    bool // its writer may still append to it

	version catalog.Version
}

func liveKey(id ID) string { return livePrefix + id.String() }

func deadKey(id ID) string { return deadPrefix + id.String() }

func (u Usage) dead() bool { return u.Live == 0 && !u.Open }

func (u Usage) encode() []byte {
	w := codec.NewWriter(usageFormat, 20)
	w.Uint(uint64(u.Kind))
	w.Int(u.Size)
	w.Int(u.Claimed)
	w.Int(u.Live)
	w.Bool(u.Open)
	return w
}

// decodeUsage reads a live or a dead file's entry. An absent one has only its ID.
func decodeUsage(e catalog.Entry) (Usage, error) {
	u := Usage{version: e.Version}
	if err := u.ID.UnmarshalText([]byte(e.Key[len(livePrefix):])); err != nil || !e.Exists() {
		return u, err
	}
	r := codec.NewReader(e.Value, usageFormat)
	u.Kind, u.Size, u.Claimed, u.Live, u.Open = Kind(r.Uint()), r.Int(), r.Int(), r.Int(), r.Bool()
	if err := r.Close(); err != nil {
		return u, fmt.Errorf("the record of file %s: %w", u.ID, err)
	}
	return u, nil
}

// ReadUsage returns a file's record, which has only its ID if the file is not in use.
func ReadUsage(ctx context.Context, r catalog.Reader, id ID) (Usage, error) {
	e, err := catalog.GetOne(ctx, r, liveKey(id))
	if err != nil {
		return Usage{ID: id}, err
	}
	return decodeUsage(e)
}

// Live yields the record of every file in use, in order of their ids.
func Live(ctx context.Context, r catalog.Reader) iter.Seq2[Usage, error] {
	return walkUsage(ctx, r, livePrefix)
}

func walkUsage(ctx context.Context, r catalog.Reader, prefix string) iter.Seq2[Usage, error] {
	return func(yield func(Usage, error) bool) {
		for e, err := range catalog.Walk(ctx, r, catalog.Prefix(prefix)) {
			var u Usage
			if err == nil {
				u, err = decodeUsage(e)
			}
			if !yield(u, err) || err != nil {
				return
			}
		}
	}
}
