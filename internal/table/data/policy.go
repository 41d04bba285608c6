package data

import (
	"cmp"
	"slices"

	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

const (
	// RowBytes is what a row counts for in a file's weight, however well it is compressed.
	RowBytes = 16
	// largeBytes is the weight from which a file's row groups are good as they are.
	largeBytes = 1 << 20

	// A merge of sorted runs takes from minRuns to maxRuns, or any two in a quiet table.
	minRuns, maxRuns = 4, 8
	// runRatio is how much more a run may weigh than the smaller ones that it is merged with.
	runRatio = 2
	// smallRunBytes is the least that a run counts for.
	smallRunBytes = 64 << 10
)

// tiers says how many unsorted files of each weight are merged into one. Larger
// files wait for more company, since they cost more to rewrite and less to keep.
var tiers = [...]struct {
	belowBytes int64
	files      int
}{
	{128 << 10, 8},
	{largeBytes, 8},
	{16 << 20, 32},
}

// weight is a file's size, or more if it has very many rows for that size: they
// cost as much to encode again however well they were compressed.
func (f File) weight() int64 { return max(f.Stored.Size, f.Rows*RowBytes) }

// Policy chooses files to merge.
type Policy struct {
	// FileBytes is the size of a full file, and LimitBytes bounds a merge's inputs.
	FileBytes, LimitBytes int64
	// Quiet is set for a table that has had no new rows for a while.
	Quiet bool
}

// Choose returns the inputs of a merge that is worth making, or nil.
func (p Policy) Choose(s *Shape, all []File) []File {
	for _, same := range s.partitions(all) {
		var inputs []File
		if s.Sorted() {
			inputs = p.chooseRuns(runsOf(p.unsettled(s, same)))
		} else {
			inputs = p.fit(chooseTier(same))
		}
		if inputs != nil {
			return inputs
		}
	}
	return nil
}

// partitions groups the arranged files by partition, and keeps their order.
func (s *Shape) partitions(all []File) (groups [][]File) {
	places := map[string]int{}
	for _, f := range all {
		if !s.Arranged(f) {
			continue
		}
		key := string(f.Partition.AppendKey(nil))
		if _, found := places[key]; !found {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], f)
	}
	return groups
}

// chooseTier returns the oldest files of the first tier to fill up, or nil.
func chooseTier(all []File) []File {
	var members [len(tiers)][]File
	for _, f := range all {
		for i, tier := range tiers {
			if f.weight() >= tier.belowBytes {
				continue
			}
			if members[i] = append(members[i], f); len(members[i]) == tier.files {
				return members[i]
			}
			break
		}
	}
	return nil
}

// fit returns as many of the inputs as are within the limit, or nil if no two are.
func (p Policy) fit(inputs []File) []File {
	count := 0
	for left := p.LimitBytes; count < len(inputs) && inputs[count].Stored.Size <= left; count++ {
		left -= inputs[count].Stored.Size
	}
	if count < 2 {
		return nil
	}
	return inputs[:count]
}

type run struct {
	files         []File // in order
	bytes, weight int64
}

// runsOf returns the runs of some files, lightest first.
func runsOf(all []File) (runs []*run) {
	byID := map[files.ID]*run{}
	for _, f := range slices.SortedFunc(slices.Values(all), Compare) {
		r := byID[f.Run]
		if r == nil {
			r = &run{weight: smallRunBytes}
			byID[f.Run], runs = r, append(runs, r)
		}
		r.files, r.bytes, r.weight = append(r.files, f), r.bytes+f.Stored.Size, r.weight+f.weight()
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.weight, b.weight) })
	return runs
}

// chooseRuns takes the lightest runs that are of a size with each other. Each
// merge multiplies the size of its rows' run, so a row is in few of them.
func (p Policy) chooseRuns(runs []*run) []File {
	for ; len(runs) > 1; runs = runs[1:] {
		inputs, count, weight, bytes := slices.Clone(runs[0].files), 1, runs[0].weight, runs[0].bytes
		for _, r := range runs[1:min(len(runs), maxRuns)] {
			if r.weight > runRatio*weight || r.bytes > p.LimitBytes-bytes {
				break
			}
			inputs, count, weight, bytes = append(inputs, r.files...), count+1, weight+r.weight, bytes+r.bytes
		}
		if count >= minRuns || count > 1 && p.Quiet {
			return inputs
		}
	}
	return nil
}

// unsettled leaves out the large files whose ranges no other run reaches, as
// when rows come in the order of their key. Merging them would gain nothing.
func (p Policy) unsettled(s *Shape, all []File) []File {
	return slices.DeleteFunc(slices.Clone(all), func(f File) bool {
		return f.Stored.Size >= p.FileBytes/2 && !slices.ContainsFunc(all, func(other File) bool {
			return other.Run != f.Run && !s.precedes(f, other) && !s.precedes(other, f)
		})
	})
}

// precedes reports whether the first key column is sure to be lower all through a than in b.
func (s *Shape) precedes(a, b File) bool {
	c := s.Columns[s.key[0]]
	first, _ := a.Column(c.ID)
	second, _ := b.Column(c.ID)
	return first.Nulls == 0 && first.High != nil && second.Low != nil && scalar.Compare(c.Type.Arrow(), first.High, second.Low) < 0
}

// Sortedness says how well a table's files follow its sort key.
type Sortedness struct {
	// Runs counts the runs of all partitions.
	Runs int
	// Overlap is the most files of one partition in which a key may lie. It is 1 at best.
	Overlap int
	// Share is how much of the rows, from 0 to 1, is in the largest run of their partitions.
	Share float64
}

// Sortedness measures the files of a sorted table.
func (s *Shape) Sortedness(all []File) (found Sortedness) {
	var rows, inLargest int64
	for _, f := range all {
		rows += f.Rows
	}
	for _, same := range s.partitions(all) {
		runs, largest := runsOf(same), int64(0)
		for _, r := range runs {
			var inRun int64
			for _, f := range r.files {
				inRun += f.Rows
			}
			largest = max(largest, inRun)
		}
		overlap := s.overlap(same)
		if found.Runs, found.Overlap = found.Runs+len(runs), max(found.Overlap, overlap); overlap == 1 {
			largest = 0 // the files are one run in all but name
			for _, f := range same {
				largest += f.Rows
			}
		}
		inLargest += largest
	}
	found.Share = 1
	if rows > 0 {
		found.Share = float64(inLargest) / float64(rows)
	}
	return found
}

// overlap returns the most runs that reach into the range of any one file.
func (s *Shape) overlap(all []File) (most int) {
	for _, f := range all {
		runs := map[files.ID]bool{f.Run: true}
		for _, other := range all {
			if !runs[other.Run] && !s.precedes(f, other) && !s.precedes(other, f) {
				runs[other.Run] = true
			}
		}
		most = max(most, len(runs))
	}
	return most
}
