package data

import (
	"fmt"
	"slices"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

func TestUnsortedFilesAreMergedByTier(t *testing.T) {
	sized := func(count int, size int64) []File {
		return slices.Repeat([]File{{Stored: files.File{Size: size}}}, count)
	}
	for _, tc := range []struct {
		name      string
		all, want []File
	}{
		{"tiers do not mix", slices.Concat(sized(7, 1<<10), sized(7, 512<<10), sized(31, 2<<20)), nil},
		{"a full tier is merged alone", slices.Concat(sized(4, 1<<10), sized(3, 512<<10), sized(5, 1<<10)), sized(8, 1<<10)},
		{"larger files wait for more", sized(40, 2<<20), sized(32, 2<<20)},
		{"many rows make a small file large", slices.Repeat([]File{{Rows: 100_000}}, 8), nil},
		{"the largest are left", sized(100, 16<<20), nil},
	} {
		t.Run(tc.name, func(t *testing.T) { check.Same(t, "inputs", chooseTier(tc.all), tc.want) })
	}
}

func TestAMergeTakesWhatFitsInTheCache(t *testing.T) {
	inputs := make([]File, 4)
	for i := range inputs {
		inputs[i].Stored.Size = 10
	}
	for limitBytes, want := range map[int64]int{5: 0, 19: 0, 20: 2, 39: 3, 1000: 4} {
		check.Equal(t, fmt.Sprint("files within ", limitBytes), len(Policy{LimitBytes: limitBytes}.fit(inputs)), want)
	}
}

func TestSortedRunsAreMergedWithTheirEquals(t *testing.T) {
	shape := Layout{SortBy: []string{"_offset"}}.Shape()
	for _, tc := range []struct {
		name           string
		megabytes      []int64
		quiet, inOrder bool
		want           int
	}{
		{"three wait for a fourth", []int64{1, 1, 1}, false, false, 0},
		{"but not in a quiet table", []int64{1, 1, 1}, true, false, 3},
		{"a much larger run is left", []int64{60, 1, 1, 1, 1}, false, false, 4},
		{"and so is a much smaller one", []int64{1, 9, 9, 9, 9}, false, false, 4},
		{"a merge has a bound on its runs", slices.Repeat([]int64{1}, 20), false, false, maxRuns},
		{"and on its bytes", []int64{50, 50, 50, 50}, true, false, 2},
		{"large files that do not overlap are left", []int64{40, 40, 40, 40}, true, true, 0},
		{"small ones are not", []int64{2, 2, 2, 2}, false, true, 4},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var all []File
			for i, size := range tc.megabytes {
				keys := Stats{ID: column.OffsetID, Low: scalar.Int64(0), High: scalar.Int64(int64(10*i + 9))}
				if tc.inOrder {
					keys.Low = scalar.Int64(int64(10 * i))
				}
				all = append(all, File{Stored: files.File{Size: size << 20}, Arrangement: shape.arrangement, Run: files.ID{Serial: uint64(i)}, Stats: []Stats{keys}})
			}
			policy := Policy{FileBytes: 64 << 20, LimitBytes: 128 << 20, Quiet: tc.quiet}
			check.Equal(t, "inputs", len(policy.Choose(shape, all)), tc.want)
		})
	}
}
