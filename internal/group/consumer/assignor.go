package consumer

import (
	"cmp"
	"slices"
	"strings"
)

// Assignor names a way of sharing partitions among members.
type Assignor string

// The assignors.
const (
	Uniform Assignor = "uniform" // as even as can be over all topics, with few moves
	Range   Assignor = "range"   // a run of each topic's partitions for each of its readers
)

// demand is a topic and the members that subscribe to it, of which there are some.
type demand struct {
	Topic
	readers []*member
}

// An assignor gives each partition to one of its topic's readers.
var assignors = map[Assignor]func([]*member, []demand) map[*member]Assignment{
	Uniform: assignUniformly,
	Range:   assignRanges,
}

// electAssignor returns the one that most members ask for. Uniform wins a tie.
func (g *Group) electAssignor() Assignor {
	votes := map[Assignor]int{}
	for _, m := range g.members {
		votes[m.Assignor]++
	}
	if votes[Range] > votes[Uniform] {
		return Range
	}
	return Uniform
}

// assignRanges gives topics that have the same readers and partition count the
// same split, as a join needs. A static member keeps its place when it restarts.
func assignRanges(members []*member, demands []demand) map[*member]Assignment {
	targets := map[*member]Assignment{}
	for _, m := range members {
		targets[m] = Assignment{}
	}
	for _, d := range demands {
		readers := slices.SortedStableFunc(slices.Values(d.readers), func(a, b *member) int {
			return strings.Compare(cmp.Or(a.InstanceID, a.ID), cmp.Or(b.InstanceID, b.ID))
		})
		next := int32(0)
		for i, m := range readers {
			left := int32(len(readers) - i)
			for range (d.Partitions - next + left - 1) / left {
				targets[m][d.ID] = append(targets[m][d.ID], next)
				next++
			}
		}
	}
	return targets
}
