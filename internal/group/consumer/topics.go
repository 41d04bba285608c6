package consumer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/topic"
)

// Topic is what an assignor needs to know of one.
type Topic struct {
	ID         topic.ID `json:"id"`
	Name       string   `json:"name"`
	Partitions int32    `json:"partitions"`
}

func byName(a, b Topic) int { return strings.Compare(a.Name, b.Name) }

// Topics is all the topics of a cluster at one moment. A group looks at its
// subscriptions again when it is given another pointer.
type Topics struct{ sorted []Topic }

// NewTopics copies a list of topics.
func NewTopics(topics []Topic) *Topics {
	return &Topics{slices.SortedFunc(slices.Values(topics), byName)}
}

func compile(pattern string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidPattern, err)
	}
	re.Longest() // so that a match of the whole name is found if there is one
	return re, nil
}

// see takes in the cluster's topics and reports whether they may have changed.
func (g *Group) see(topics *Topics) bool {
	if topics == g.known {
		return false
	}
	g.known = topics
	clear(g.matches)
	return true
}

// matching returns the topics whose whole name fits a pattern.
func (g *Group) matching(pattern string) []Topic {
	matches, cached := g.matches[pattern]
	if cached || pattern == "" {
		return matches
	}
	if re, err := compile(pattern); err == nil { // it did compile when it came
		for _, t := range g.known.sorted {
			if re.FindString(t.Name) == t.Name {
				matches = append(matches, t)
			}
		}
	}
	g.matches[pattern] = matches
	return matches
}

func (g *Group) hidden(pattern string, visible func(string) bool) (names []string) {
	if visible == nil {
		return nil
	}
	for _, t := range g.matching(pattern) {
		if !visible(t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// resolve returns the topics that a subscription comes to, by name.
func (g *Group) resolve(s Subscription) (topics []Topic) {
	for _, name := range s.Names {
		if i, found := slices.BinarySearchFunc(g.known.sorted, Topic{Name: name}, byName); found {
			topics = append(topics, g.known.sorted[i])
		}
	}
	for _, t := range g.matching(s.Pattern) {
		if _, hidden := slices.BinarySearch(s.Hidden, t.Name); !hidden {
			topics = append(topics, t)
		}
	}
	slices.SortFunc(topics, byName)
	return slices.Compact(topics)
}

// retarget computes new targets if the members or their topics have changed.
func (g *Group) retarget() {
	readers := map[Topic][]*member{}
	patterns := map[string]bool{}
	for _, m := range g.members {
		patterns[m.Pattern] = true
		for _, t := range g.resolve(m.Subscription) {
			readers[t] = append(readers[t], m)
		}
	}
	maps.DeleteFunc(g.matches, func(pattern string, _ []Topic) bool { return !patterns[pattern] })
	if topics := slices.SortedFunc(maps.Keys(readers), byName); !slices.Equal(topics, g.topics) {
		g.topics = topics
		g.outdateTargets()
	}
	if g.epoch == g.targetEpoch {
		return
	}

	demands := make([]demand, len(g.topics))
	for i, t := range g.topics {
		demands[i] = demand{t, readers[t]}
	}
	g.assignor = g.electAssignor()
	targets := assignors[g.assignor](g.members, demands)
	for _, m := range g.members {
		if m.Target = targets[m]; m.Epoch == Away {
			g.suspend(m, Away) // nobody need wait for it to give anything up
		}
	}
	g.targetEpoch, g.unsaved = g.epoch, true
}
