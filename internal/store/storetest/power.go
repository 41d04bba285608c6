package storetest

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"

	"github.com/penstock-io/penstock/internal/store"
)

// PowerLoss drops what was not synced and fails every later call. With a source
// of randomness some of it survives, in blocks and out of order; with nil none
// does. To start again, use the store that was wrapped.
func (f *Faulty) PowerLoss(random *rand.Rand) error {
	f.power.Lock()
	defer f.power.Unlock()
	if f.off {
		return nil
	}
	f.off = true
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(f.volatile.created)) {
		errs = append(errs, loseFile(f.Path(name), random))
	}
	for _, name := range slices.Sorted(maps.Keys(f.volatile.writes)) {
		errs = append(errs, loseWrites(f.Path(name), f.volatile.writes[name], random))
	}
	return errors.Join(slices.DeleteFunc(errs, os.IsNotExist)...)
}

// loseFile removes a file that was never synced, or leaves the start of it.
func loseFile(path string, random *rand.Rand) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if random == nil || random.IntN(2) == 0 {
		return os.Remove(path)
	}
	return os.Truncate(path, random.Int64N(info.Size()+1))
}

// loseWrites turns unsynced blocks back into the zeros that they were.
func loseWrites(path string, writes []span, random *rand.Rand) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	zeros := make([]byte, store.Alignment)
	for _, w := range writes {
		end := min(w.end, info.Size())
		for at := w.start; at < end; at += store.Alignment {
			if random != nil && random.IntN(2) == 0 {
				continue
			}
			if _, err := file.WriteAt(zeros[:min(store.Alignment, end-at)], at); err != nil {
				return err
			}
		}
	}
	return nil
}

type span struct{ start, end int64 }

// volatile is what a power loss can take. It changes only while there is power.
type volatile struct {
	mu      sync.Mutex
	created map[string]bool   // the files of a Put that has not synced
	writes  map[string][]span // each segment's unsynced writes
}

func (v *volatile) create(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.created == nil {
		v.created = map[string]bool{}
	}
	v.created[name] = true
}

func (v *volatile) write(name string, w span) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.writes == nil {
		v.writes = map[string][]span{}
	}
	v.writes[name] = append(v.writes[name], w)
}

func (v *volatile) written(name string) []span {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.writes[name])
}

func (v *volatile) sync(name string, covered []span) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if writes, found := v.writes[name]; found {
		v.writes[name] = slices.DeleteFunc(writes, func(w span) bool { return slices.Contains(covered, w) })
	}
}

func (v *volatile) forget(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.created, name)
	delete(v.writes, name)
}
