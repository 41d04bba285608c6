package log

import (
	"context"
	"fmt"
	"math"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/topic"
)

// holds are a topic's named holds: for each partition, the first offset to
// keep. A partition that a hold does not list is kept whole.
type holds struct {
	byName  map[string][]Offset
	version catalog.Version
}

func readHolds(ctx context.Context, r catalog.Reader, id topic.ID) (holds, error) {
	e, err := catalog.GetOne(ctx, r, HoldKey(id))
	h := holds{map[string][]Offset{}, e.Version}
	if err == nil && e.Exists() {
		err = codec.Unmarshal(e.Value, format, &h.byName)
	}
	if err != nil {
		return h, fmt.Errorf("the holds of topic %s: %w", id, err)
	}
	return h, nil
}

// limit returns the first of a partition's offsets that some hold keeps.
func (h holds) limit(index int32) Offset {
	limit := Offset(math.MaxInt64)
	for _, offsets := range h.byName {
		if int(index) >= len(offsets) {
			return 0
		}
		limit = min(limit, offsets[index])
	}
	return limit
}

func (h holds) save(b *catalog.Batch, id topic.ID) {
	b.Check(HoldKey(id), h.version)
	if len(h.byName) == 0 {
		b.Delete(HoldKey(id))
	} else {
		b.Put(HoldKey(id), codec.Marshal(format, h.byName))
	}
}

// SetHold adds to b a hold that keeps each of a topic's partitions, from its
// offset on, from being freed. A hold may move only forward. The batch of a
// new one meets a conflict if any of those offsets is freed before it commits.
func SetHold(ctx context.Context, r catalog.Reader, b *catalog.Batch, id topic.ID, name string, offsets []Offset) error {
	h, err := readHolds(ctx, r, id)
	if err != nil {
		return err
	}
	if _, exists := h.byName[name]; !exists {
		if err := checkStillStored(ctx, r, b, id, offsets); err != nil {
			return err
		}
	}
	h.byName[name] = offsets
	h.save(b, id)
	return nil
}

// checkStillStored rests on the key that every trim rewrites. The heads would
// do as well, but appends keep changing them.
func checkStillStored(ctx context.Context, r catalog.Reader, b *catalog.Batch, id topic.ID, offsets []Offset) error {
	trimmed, err := catalog.GetOne(ctx, r, topicKey(trimPrefix, id))
	if err != nil {
		return err
	}
	heads, err := readHeads(ctx, r, firstPartitions(id, len(offsets)))
	for i, h := range heads {
		if offsets[i] < h.floor {
			trimmed.Version = catalog.Absent // already too late, and this check cannot hold
		}
	}
	b.Check(trimmed.Key, trimmed.Version)
	return err
}

// DropHold adds to b the end of a hold.
func DropHold(ctx context.Context, r catalog.Reader, b *catalog.Batch, id topic.ID, name string) error {
	h, err := readHolds(ctx, r, id)
	if err == nil {
		delete(h.byName, name)
		h.save(b, id)
	}
	return err
}
