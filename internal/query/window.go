package query

import (
	"math"

	"github.com/penstock-io/penstock/internal/table/raw"
)

// span is the whole numbers from low to high, both included.
type span struct{ low, high int64 }

var (
	anyNumber = span{math.MinInt64, math.MaxInt64}
	noNumber  = span{math.MaxInt64, math.MinInt64}
)

func (s span) empty() bool           { return s.low > s.high }
func (s span) contains(v int64) bool { return s.low <= v && v <= s.high }
func (s span) intersect(t span) span { return span{max(s.low, t.low), min(s.high, t.high)} }
func (s span) cover(t span) span     { return span{min(s.low, t.low), max(s.high, t.high)} }

// window is the records whose partition, offset and timestamp (in milliseconds)
// each lie in a span. It is indexed by those columns' positions in a topic.
type window [3]span

var (
	everything = window{anyNumber, anyNumber, anyNumber}
	nothing    = window{noNumber, noNumber, noNumber}
)

// maxWindows bounds a condition's alternatives. Beyond it one window covers them all.
const maxWindows = 256

func (w window) empty() bool { return w[0].empty() || w[1].empty() || w[2].empty() }

func (w window) intersect(v window) window {
	return window{w[0].intersect(v[0]), w[1].intersect(v[1]), w[2].intersect(v[2])}
}

func (w window) cover(v window) window {
	return window{w[0].cover(v[0]), w[1].cover(v[1]), w[2].cover(v[2])}
}

// either returns windows that hold every record that is in a or in b.
func either(a, b []window) []window {
	all := append(a, b...) //nolint:gocritic // callers give up a
	if len(all) <= maxWindows {
		return all
	}
	hull := nothing
	for _, w := range all {
		hull = hull.cover(w)
	}
	return []window{hull}
}

// both returns windows that hold every record that is in a and in b.
func both(a, b []window) []window {
	var all []window
	for _, v := range a {
		for _, w := range b {
			if common := v.intersect(w); !common.empty() {
				all = either(all, []window{common})
			}
		}
	}
	return all
}

// inPartition returns one window that holds all that windows take of a partition.
func inPartition(windows []window, partition int32) window {
	hull := nothing
	for _, w := range windows {
		if !w.empty() && w[raw.Partition].contains(int64(partition)) {
			hull = hull.cover(w)
		}
	}
	return hull
}
