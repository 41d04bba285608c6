package consumer

import (
	"cmp"
	"slices"

	"github.com/penstock-io/penstock/internal/topic"
)

// share is what the uniform assignor has so far given to one member.
type share struct {
	partitions []partition
	untried    int // in this pass, those before it have not been offered to others
}

// sharing is the uniform assignor's work in progress.
type sharing struct {
	shares  []*share
	readers map[topic.ID][]*share
}

// assignUniformly leaves partitions where the last targets had them, gives the
// rest to the readers that have fewest, and then moves partitions until nobody
// has one that could go to a member with at least two fewer.
func assignUniformly(members []*member, demands []demand) map[*member]Assignment {
	s := sharing{readers: map[topic.ID][]*share{}}
	shareOf := map[*member]*share{}
	for _, m := range members {
		shareOf[m] = &share{}
		s.shares = append(s.shares, shareOf[m])
	}
	// Topics with few readers go first, while those readers have room.
	demands = slices.SortedStableFunc(slices.Values(demands), func(a, b demand) int { return cmp.Compare(len(a.readers), len(b.readers)) })
	var homeless []partition
	for _, d := range demands {
		holders := make([]*share, d.Partitions)
		for _, m := range d.readers {
			s.readers[d.ID] = append(s.readers[d.ID], shareOf[m])
			for _, index := range m.Target[d.ID] {
				if index < d.Partitions {
					holders[index] = shareOf[m]
				}
			}
		}
		for index, holder := range holders {
			if p := (partition{d.ID, int32(index)}); holder == nil {
				homeless = append(homeless, p)
			} else {
				holder.add(p)
			}
		}
	}
	for _, p := range homeless {
		smallest(s.readers[p.topic]).add(p)
	}
	for moved := true; moved; {
		moved = s.level()
	}

	targets := map[*member]Assignment{}
	for m, share := range shareOf {
		targets[m] = share.assignment()
	}
	return targets
}

// level offers each partition once to the reader that has fewest, always from
// the largest share. Every move makes the shares more even, so passes end.
func (s sharing) level() (moved bool) {
	for _, share := range s.shares {
		share.untried = share.size()
	}
	for from := s.nextGiver(); from != nil; from = s.nextGiver() {
		from.untried--
		p := from.partitions[from.untried]
		if to := smallest(s.readers[p.topic]); to.size() < from.size()-1 {
			from.partitions = slices.Delete(from.partitions, from.untried, from.untried+1)
			to.add(p)
			moved = true
		}
	}
	return moved
}

// nextGiver returns the largest share that has something to offer and too much, or nil.
func (s sharing) nextGiver() (giver *share) {
	most := smallest(s.shares).size() + 1
	for _, share := range s.shares {
		if share.untried > 0 && share.size() > most {
			giver, most = share, share.size()
		}
	}
	return giver
}

func smallest(shares []*share) *share {
	return slices.MinFunc(shares, func(a, b *share) int { return a.size() - b.size() })
}

func (s *share) size() int       { return len(s.partitions) }
func (s *share) add(p partition) { s.partitions = append(s.partitions, p) }

func (s *share) assignment() Assignment {
	a := Assignment{}
	for _, p := range s.partitions {
		a[p.topic] = append(a[p.topic], p.index)
	}
	for _, indexes := range a {
		slices.Sort(indexes)
	}
	return a
}
