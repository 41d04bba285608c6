package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// shareBytes is what a share counts for among a file's live bytes.
const shareBytes = 1

// ErrRemoved means that a file cannot be shared, since nothing uses it any more.
var ErrRemoved = errors.New("the file has been removed")

// Change is a catalog batch that also changes which bytes are live.
type Change struct {
	catalog.Batch
	// Locked is set when an earlier attempt failed, perhaps on a stale cache,
	// and the update's keys are now locked.
	Locked bool

	deltas map[ID]*delta
}

// delta is what a change does to one file.
type delta struct {
	kind     Kind // set when the change claims bytes
	size     int64
	claimed  int64
	released int64
	open     bool
	seal     bool
	shared   bool
}

func (c *Change) delta(id ID) *delta {
	if c.deltas == nil {
		c.deltas = map[ID]*delta{}
	}
	if c.deltas[id] == nil {
		c.deltas[id] = new(delta)
	}
	return c.deltas[id]
}

// Add records a new file, all of it live.
func (c *Change) Add(f File) { c.AddPart(f, f.Size) }

// AddPart records a new file of which only some bytes are live.
func (c *Change) AddPart(f File, liveBytes int64) {
	d := c.delta(f.ID)
	d.kind, d.size = f.Kind, max(d.size, f.Size)
	d.claimed += liveBytes
}

// Extend records that an open segment has grown to size and has more live bytes.
func (c *Change) Extend(segment ID, size, liveBytes int64) {
	c.AddPart(File{ID: segment, Kind: Segment, Size: size}, liveBytes)
	c.delta(segment).open = true
}

// Seal records that a segment has its final size.
func (c *Change) Seal(segment ID, size int64) {
	d := c.delta(segment)
	d.size, d.seal = max(d.size, size), true
}

// Release ends the use of some of a file's bytes.
func (c *Change) Release(id ID, bytes int64) { c.delta(id).released += bytes }

// Remove ends the use of a file that was added whole.
func (c *Change) Remove(f File) { c.Release(f.ID, f.Size) }

// Share keeps a file that is in use until Unshare, even if its owner removes it.
// The change fails with ErrRemoved if the owner already has.
func (c *Change) Share(f File) {
	d := c.delta(f.ID)
	d.claimed, d.shared = d.claimed+shareBytes, true
}

// Unshare ends one Share.
func (c *Change) Unshare(f File) { c.Release(f.ID, shareBytes) }

// apply returns a file's record after the delta.
func (d *delta) apply(u Usage) (Usage, error) {
	if u.version == catalog.Absent && d.shared {
		return u, fmt.Errorf("%w: %s", ErrRemoved, u.ID)
	}
	if u.version == catalog.Absent {
		u.Kind, u.Open = d.kind, d.open
	}
	u.Open = u.Open && !d.seal
	u.Size = max(u.Size, d.size)
	u.Claimed += d.claimed
	u.Live += d.claimed - d.released
	if u.Live < 0 {
		return u, fmt.Errorf("%w: file %s has %d live bytes fewer than are released", codec.ErrDamaged, u.ID, -u.Live)
	}
	return u, nil
}

// record turns the deltas into checks and writes, and returns the records that
// will stand. Records in known are used unread unless the change is locked.
func (c *Change) record(ctx context.Context, r catalog.Reader, writer WriterID, known map[ID]Usage) ([]Usage, error) {
	usages := make([]Usage, 0, len(c.deltas))
	var unknown []string
	for id, d := range c.deltas {
		if d.kind != 0 && id.Writer != writer {
			return nil, fmt.Errorf("%w: file %s may already be deleted", ErrFenced, id)
		}
		switch u, found := known[id]; {
		case found && !c.Locked:
			usages = append(usages, u)
		case d.kind != 0 && !d.open && !c.Locked:
			usages = append(usages, Usage{ID: id}) // a new file, as its check will confirm
		default:
			unknown = append(unknown, liveKey(id))
		}
	}
	usages, err := appendUsages(ctx, r, usages, unknown)
	if err != nil {
		return nil, err
	}
	for i, before := range usages {
		key := liveKey(before.ID)
		c.Check(key, before.version)
		after, err := c.deltas[before.ID].apply(before)
		switch {
		case err != nil && !c.Locked:
			return nil, catalog.ErrConflict // the caller's reads may have been overtaken
		case err != nil:
			return nil, err
		case after.dead():
			after.Kind = max(after.Kind, Segment) // one sealed before any commit used it
			c.Delete(key)
			c.Put(deadKey(after.ID), after.encode())
		default:
			c.Put(key, after.encode())
		}
		usages[i] = after
	}
	return usages, nil
}

func appendUsages(ctx context.Context, r catalog.Reader, usages []Usage, keys []string) ([]Usage, error) {
	if len(keys) == 0 {
		return usages, nil
	}
	entries, err := r.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		u, err := decodeUsage(e)
		if err != nil {
			return nil, err
		}
		usages = append(usages, u)
	}
	return usages, nil
}
