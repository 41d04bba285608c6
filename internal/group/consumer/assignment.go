package consumer

import (
	"iter"
	"maps"
	"slices"

	"github.com/penstock-io/penstock/internal/topic"
)

// Assignment is a set of partitions. Each topic in it has some, in order.
type Assignment map[topic.ID][]int32

type partition struct {
	topic topic.ID
	index int32
}

func (a Assignment) all() iter.Seq[partition] {
	return func(yield func(partition) bool) {
		for id, indexes := range a {
			for _, index := range indexes {
				if !yield(partition{id, index}) {
					return
				}
			}
		}
	}
}

func (a Assignment) has(p partition) bool {
	_, found := slices.BinarySearch(a[p.topic], p.index)
	return found
}

// split returns the partitions that pass a test, and the others.
func (a Assignment) split(test func(partition) bool) (passed, failed Assignment) {
	passed, failed = Assignment{}, Assignment{}
	for p := range a.all() {
		if test(p) {
			passed[p.topic] = append(passed[p.topic], p.index)
		} else {
			failed[p.topic] = append(failed[p.topic], p.index)
		}
	}
	return passed, failed
}

func (a Assignment) overlaps(other Assignment) bool {
	for p := range a.all() {
		if other.has(p) {
			return true
		}
	}
	return false
}

func (a Assignment) equal(other Assignment) bool { return maps.EqualFunc(a, other, slices.Equal) }
