package order

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Sort puts refs in the order of their rows.
func (k Key) Sort(batches []arrow.RecordBatch, refs []Ref) {
	if len(k) == 0 || len(refs) < 2 {
		return
	}
	type entry struct {
		head       uint64 // decides most comparisons without a visit to keys
		start, end uint32
		ref        Ref
	}
	entries, keys := make([]entry, len(refs)), []byte(nil)
	shared := 0 // how many bytes all keys begin with
	for i, r := range refs {
		start := len(keys)
		keys = k.append(keys, batches[r.Source].Columns(), int(r.Row))
		entries[i] = entry{start: uint32(start), end: uint32(len(keys)), ref: r}
		if i == 0 {
			shared, keys = len(keys), slices.Grow(keys, min(len(keys), 64)*len(refs))
		}
		shared = sharedBytes(keys[start:], keys[:shared])
	}
	for i, e := range entries {
		var head [8]byte
		copy(head[:], keys[int(e.start)+shared:e.end])
		entries[i].head = binary.BigEndian.Uint64(head[:])
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		return bytes.Compare(keys[a.start:a.end], keys[b.start:b.end])
	})
	for i, e := range entries {
		refs[i] = e.ref
	}
}

func sharedBytes(a, b []byte) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}

// Pick yields the rows at refs.
func Pick(batches []arrow.RecordBatch, refs []Ref) Rows {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for some := range slices.Chunk(refs, batchRows) {
			if !yield(Gather(batches, some), nil) {
				return
			}
		}
	}
}
