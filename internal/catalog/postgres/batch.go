package postgres

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

// MaxKeyBytes is the size of the longest key: what fits in an entry of PostgreSQL's index.
const MaxKeyBytes = 2600

// ErrKeyTooLong means that a batch put a key longer than MaxKeyBytes, and nothing was written.
var ErrKeyTooLong = errors.New("a key is too long for a PostgreSQL catalog")

// arrays is a batch as penstock.apply takes it, with one write for each key.
type arrays struct {
	checkKeys     [][]byte
	checkVersions []int64
	deleteKeys    [][]byte
	putKeys       [][]byte
	putValues     [][]byte

	locks lockSet // exclusive for keys that are written, shared for those only checked
	bytes int
}

func toArrays(b *catalog.Batch) (*arrays, error) {
	// A nil slice would be sent as NULL.
	a := &arrays{deleteKeys: [][]byte{}, putKeys: [][]byte{}, locks: make(lockSet, len(b.Writes))}
	for _, check := range b.Checks {
		a.checkKeys, a.checkVersions = append(a.checkKeys, []byte(check.Key)), append(a.checkVersions, int64(check.Version))
		a.locks.add(lockID(check.Key), false)
	}
	written := make(map[string]bool, len(b.Writes))
	for _, w := range slices.Backward(b.Writes) {
		if written[w.Key] {
			continue
		}
		written[w.Key] = true
		a.locks.add(lockID(w.Key), true)
		a.bytes += len(w.Key) + len(w.Value)
		switch {
		case w.Delete:
			a.deleteKeys = append(a.deleteKeys, []byte(w.Key))
		case len(w.Key) > MaxKeyBytes:
			return nil, fmt.Errorf("%w: %.40q... has %d bytes and the limit is %d; use a shorter name", ErrKeyTooLong, w.Key, len(w.Key), MaxKeyBytes)
		case w.Value == nil:
			a.putKeys, a.putValues = append(a.putKeys, []byte(w.Key)), append(a.putValues, []byte{})
		default:
			a.putKeys, a.putValues = append(a.putKeys, []byte(w.Key)), append(a.putValues, w.Value)
		}
	}
	return a, nil
}

// bulk is how many times over the batch counts as bulk work.
func (a *arrays) bulk() int { return len(a.locks)/bulkKeys + a.bytes/bulkBytes }

func (a *arrays) timeout() time.Duration {
	return callTimeout + time.Duration(a.bulk())*250*time.Millisecond
}
