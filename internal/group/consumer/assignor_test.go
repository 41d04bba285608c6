package consumer_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

func TestRangeSplitsLikeTopicsAlike(t *testing.T) {
	s, x, y, z := newSim(), reader("x", "a", "b"), reader("y", "a", "b"), reader("z", "a", "b")
	x.assignor, y.assignor = consumer.Range, consumer.Range // they outvote z
	s.setTopic("a", 5)
	s.setTopic("b", 5)
	s.converge(z, y, x)
	check.Same(t, "shares", []string{x.has(), y.has(), z.has()}, []string{"a0 a1 b0 b1", "a2 a3 b2 b3", "a4 b4"})
}

// Among members with one subscription, a join moves partitions only to the
// newcomer and a leave only from the leaver, and the shares stay even.
func TestUniformMovesNoMoreThanItMust(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSim()
		names := []string{"a", "b", "c"}
		for _, name := range names {
			s.setTopic(name, rapid.Int32Range(1, 20).Draw(t, "partitions"))
		}
		var clients []*client
		for step := range 12 {
			before := map[*client][]string{}
			for _, c := range clients {
				before[c] = partitions(c.owned)
			}
			joins := len(clients) < 2 || rapid.IntRange(0, 2).Draw(t, "joins") > 0
			if joins {
				clients = append(clients, reader(fmt.Sprint(step), names...))
			} else {
				i := rapid.IntRange(0, len(clients)-1).Draw(t, "leaver")
				check.Must(0, s.leave(clients[i], consumer.Leaving))
				clients = slices.Delete(clients, i, i+1)
			}
			s.converge(clients...)
			checkEven(t, clients)
			for _, c := range clients {
				part, whole := before[c], partitions(c.owned)
				if joins && part != nil {
					part, whole = whole, part
				}
				if slices.ContainsFunc(part, func(p string) bool { return !slices.Contains(whole, p) }) {
					t.Fatalf("%s went from %v to %v", c.ID, before[c], c.has())
				}
			}
		}
	})
}

// checkEven fails if a partition could go to a member that has at least two fewer.
func checkEven(t *rapid.T, clients []*client) {
	for _, rich := range clients {
		for _, poor := range clients {
			has := partitions(rich.owned)
			if len(has) > len(partitions(poor.owned))+1 && slices.ContainsFunc(has, poor.wants) {
				t.Fatalf("%s has %v while %s has %v", rich.ID, rich.has(), poor.ID, poor.has())
			}
		}
	}
}
