package seal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	parallelFiles     = 8
	valuesPerCommit   = 500
	maxBytesPerCommit = 1 << 20
)

// Rotation finds what each key seals, and moves it to the current key.
type Rotation struct {
	Keys *Keys
	// Catalog and Store are those beneath the seal.
	Catalog catalog.Catalog
	Store   store.Store
	Folders []string // of the store, that hold sealed files
}

// Use is how much one key seals.
type Use struct {
	Key    KeyID
	Values int
	Files  int
	Bytes  int64 // of the files
	// Needed says that no broker starts without the key.
	Needed bool
}

// Survey returns the use of each key, in the order of the key file. It writes nothing.
func (r Rotation) Survey(ctx context.Context) ([]Use, error) {
	var uses []Use
	useOf := func(id KeyID) *Use {
		i := slices.IndexFunc(uses, func(u Use) bool { return u.Key == id })
		if i < 0 {
			i, uses = len(uses), append(uses, Use{Key: id})
		}
		return &uses[i]
	}
	for _, m := range r.Keys.all {
		useOf(m.id)
	}
	labels, err := Labels(ctx, r.Store)
	if err != nil {
		return nil, err
	}
	for _, id := range labels {
		useOf(id).Needed = true
	}
	err = r.eachValue(ctx, func(_ catalog.Entry, id KeyID) error {
		useOf(id).Values++
		return nil
	})
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = r.eachFile(ctx, func(_ context.Context, file store.Info, id KeyID) error {
		mu.Lock()
		defer mu.Unlock()
		u := useOf(id)
		u.Files, u.Bytes = u.Files+1, u.Bytes+file.Size
		return nil
	})
	return uses, err
}

// Reseal seals with the current key whatever another seals, and tells done of
// each file's size. No broker may be running: it changes the versions of
// catalog keys, and could bring back a file that is being deleted. It can be
// interrupted at any point, and run again.
func (r Rotation) Reseal(ctx context.Context, done func(bytes int64)) error {
	if err := r.Keys.Label(ctx, r.Store); err != nil {
		return err
	}
	err := r.eachFile(ctx, func(ctx context.Context, file store.Info, id KeyID) error {
		if id == r.Keys.Current() {
			return nil
		}
		err := r.Store.Replace(ctx, file.Name, func(to io.Writer) error { return r.resealFile(ctx, to, file.Name) })
		if err != nil {
			return fmt.Errorf("reseal %s: %w", file.Name, err)
		}
		done(file.Size)
		return nil
	})
	if err != nil {
		return err
	}
	return r.resealValues(ctx)
}

// Retire lets brokers start without the older keys that seal nothing, and
// returns those. No broker may be running, since it might still be sealing with one.
func (r Rotation) Retire(ctx context.Context) (retired []KeyID, _ error) {
	uses, err := r.Survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, u := range uses[1:] {
		if u.Values > 0 || u.Files > 0 {
			return retired, fmt.Errorf("key %s still seals %d files and %d catalog values", u.Key, u.Files, u.Values)
		}
		if err := r.Store.Delete(ctx, labelName(u.Key)); err != nil {
			return retired, err
		}
		retired = append(retired, u.Key)
	}
	return retired, nil
}

// resealFile goes chunk by chunk. One that does not open must not come out
// sealed, so it is kept as it is, apart from a format that marks it as void.
func (r Rotation) resealFile(ctx context.Context, to io.Writer, name string) error {
	from, err := r.Store.Open(ctx, name, 0)
	if err != nil {
		return err
	}
	chunks, o := newChunkReader(from), opener{keys: r.Keys, name: name}
	defer chunks.Close()
	s := newSealer(r.Keys.fresh(filePurpose(name)), 0, 1)
	defer s.release()
	for ctx.Err() == nil {
		chunk, err := chunks.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch plain, err := o.open(s.body()[:0], chunk, s.index); {
		case err == nil:
			s.seal(plain)
			chunk = s.take()
		case errors.Is(err, codec.ErrDamaged):
			chunk[0] = 0
			s.index++
		default:
			return err
		}
		if _, err := to.Write(chunk); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (r Rotation) resealValues(ctx context.Context) error {
	v := newValues(r.Keys)
	var b catalog.Batch
	bytes := 0
	commit := func() (err error) {
		if !b.Empty() {
			_, err = r.Catalog.Commit(ctx, v.sealBatch(&b))
		}
		b, bytes = catalog.Batch{}, 0
		return err
	}
	err := r.eachValue(ctx, func(e catalog.Entry, id KeyID) error {
		if id == r.Keys.Current() {
			return nil
		}
		opened, err := v.openAll([]catalog.Entry{e}, nil)
		if err != nil {
			return err
		}
		b.Check(e.Key, e.Version)
		b.Put(e.Key, opened[0].Value)
		if bytes += len(e.Value); len(b.Writes) == valuesPerCommit || bytes >= maxBytesPerCommit {
			return commit()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return commit()
}

func (r Rotation) eachValue(ctx context.Context, visit func(catalog.Entry, KeyID) error) error {
	for e, err := range catalog.Walk(ctx, r.Catalog, catalog.Range{}) {
		if err != nil {
			return err
		}
		from, err := originOf(e.Value)
		if err != nil {
			return fmt.Errorf("catalog key %q: %w", e.Key, err)
		}
		if err := visit(e, from.keyID()); err != nil {
			return err
		}
	}
	return nil
}

// eachFile visits, several at once, the files that have anything sealed in them.
func (r Rotation) eachFile(ctx context.Context, visit func(context.Context, store.Info, KeyID) error) error {
	visits, ctx := errgroup.WithContext(ctx)
	visits.SetLimit(parallelFiles)
	for _, folder := range r.Folders {
		for file, err := range r.Store.List(ctx, folder) {
			if err != nil || ctx.Err() != nil {
				visits.Go(func() error { return errors.Join(err, context.Cause(ctx)) })
				return visits.Wait()
			}
			visits.Go(func() error {
				id, found, err := r.keyOf(ctx, file)
				if !found {
					return err
				}
				return visit(ctx, file, id)
			})
		}
	}
	return visits.Wait()
}

// keyOf returns the key of a file's first chunk that was written.
func (r Rotation) keyOf(ctx context.Context, file store.Info) (_ KeyID, found bool, _ error) {
	start := make([]byte, overheadBytes)
	for position := int64(0); position < file.Size; position += chunkBytes {
		_, err := r.Store.ReadAt(ctx, file.Name, start, position)
		if errors.Is(err, io.EOF) || errors.Is(err, store.ErrNotFound) {
			break
		} else if err != nil {
			return KeyID{}, false, fmt.Errorf("read %s: %w", file.Name, err)
		}
		if from, err := originOf(start); err == nil {
			return from.keyID(), true, nil
		}
	}
	return KeyID{}, false, nil
}
