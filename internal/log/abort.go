package log

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// abortsPerScan is small because most reads want only the first few.
const abortsPerScan = 64

// Abort is an aborted transaction's stretch of a partition. It is kept for as long as its marker.
type Abort struct {
	Producer      int64
	First, Marker Offset
	// stable is the partition's stable offset just after: no later abort begins before it.
	stable Offset
}

func (p Partition) abortKey(marker Offset) string {
	return string(binary.BigEndian.AppendUint64(p.key(abortPrefix), uint64(marker)))
}

func (a Abort) encode() []byte {
	w := codec.NewWriter(format, 24)
	for _, n := range []int64{a.Producer, int64(a.First), int64(a.Marker), int64(a.stable)} {
		w.Int(n)
	}
	return w
}

// readAborts returns the aborts that may have records from one offset up to another, in order of their markers.
func readAborts(ctx context.Context, r catalog.Reader, p Partition, h *head, from, to Offset) (aborts []Abort, _ error) {
	if from >= h.abortsEnd {
		return nil, nil
	}
	keys := catalog.Range{Start: p.abortKey(from), End: p.abortKey(h.abortsEnd), Limit: abortsPerScan}
	for e, err := range catalog.Walk(ctx, r, keys) {
		if err != nil {
			return nil, err
		}
		value := codec.NewReader(e.Value, format)
		a := Abort{value.Int(), Offset(value.Int()), Offset(value.Int()), Offset(value.Int())}
		if err := value.Close(); err != nil {
			return nil, fmt.Errorf("an aborted transaction of %s: %w", p, err)
		}
		if a.First < to {
			aborts = append(aborts, a)
		}
		if a.stable >= to {
			break
		}
	}
	return aborts, nil
}

// dropFreedAborts deletes the aborts whose markers retention has freed.
func (e *edit) dropFreedAborts(ctx context.Context) error {
	if !e.changed || e.head.abortsEnd == 0 {
		return nil
	}
	entries, err := e.reader.Scan(ctx, catalog.Range{Start: e.abortKey(0), End: e.abortKey(e.head.floor), Limit: keysPerCommit})
	for _, entry := range entries {
		e.change.Delete(entry.Key)
	}
	return err
}

// listAborts tells each read which of its batches were aborted.
func (f *fetch) listAborts(ctx context.Context) {
	var reads []*Read
	var partitions []*partition
	for i, r := range f.reads {
		if r.Bytes > 0 && r.from < r.abortsEnd {
			reads, partitions = append(reads, r), append(partitions, f.partitions[i])
		}
	}
	if len(reads) == 0 {
		return
	}
	err := f.log.config.Catalog.View(ctx, func(snapshot catalog.Reader) error {
		heads, err := headsOf(ctx, snapshot, partitions, true)
		for i := 0; i < len(reads) && err == nil; i++ {
			r, h := reads[i], heads[i]
			if r.from < h.floor || r.compactions != h.compaction.count {
				r.withdraw() // its aborts may have gone since its batches were read
				continue
			}
			r.Aborted, err = readAborts(ctx, snapshot, r.Partition, h, r.from, r.Offset)
			slices.SortFunc(r.Aborted, func(a, b Abort) int { return int(a.First - b.First) })
		}
		return err
	})
	if err != nil {
		for _, r := range reads {
			r.withdraw()
			r.Err = err
		}
	}
}

func (r *Read) withdraw() { r.Offset, r.Batches, r.Bytes = r.from, nil, 0 }
