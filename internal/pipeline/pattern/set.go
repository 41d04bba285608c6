package pattern

import (
	"math/bits"
	"slices"
)

const (
	// sharingPatterns patterns without a literal share an automaton. More would multiply its states.
	sharingPatterns = 16

	sharedBudgetBytes = 8 << 20
	ownBudgetBytes    = 256 << 10
)

// Set is some patterns, ready to be matched together. It does not change, and may be shared.
type Set struct {
	patterns  []*Pattern
	prefilter *prefilter // nil if no pattern has literals
	own       []*nfa     // for each pattern that has literals
	shared    []*nfa     // for those that have none
	always    bitset     // those that only the backtracker can judge
}

// NewSet prepares patterns, which are known by their indexes from then on.
func NewSet(patterns []*Pattern) *Set {
	s := &Set{patterns: patterns, own: make([]*nfa, len(patterns)), always: newBitset(len(patterns)), prefilter: newPrefilter(patterns)}
	var unfiltered []int
	for i, p := range patterns {
		switch {
		case p.program == nil:
			s.always.add(i)
		case p.clue.literals == nil:
			unfiltered = append(unfiltered, i)
		default:
			s.own[i] = newNFA(patterns, []int{i})
		}
	}
	for group := range slices.Chunk(unfiltered, sharingPatterns) {
		s.shared = append(s.shared, newNFA(patterns, group))
	}
	return s
}

// Matcher matches a set for one goroutine. Once it has seen data like the data at hand, it allocates nothing.
type Matcher struct {
	set         *Set
	own, shared []*dfa
	candidates  sightings
	matched     bitset

	data []byte
	wide []rune // data for the backtracker; empty until that is needed
}

// NewMatcher returns a matcher for the set.
func (s *Set) NewMatcher() *Matcher {
	n := len(s.patterns)
	m := &Matcher{set: s, own: make([]*dfa, n), candidates: sightings{newBitset(n), make([]parts, n), make([]span, n)}, matched: newBitset(n)}
	for _, a := range s.shared {
		m.shared = append(m.shared, newDFA(a, sharedBudgetBytes))
	}
	return m
}

// Scan starts on some data, and finds the patterns that may match it.
func (m *Matcher) Scan(data []byte) {
	m.data, m.wide = data, m.wide[:0]
	clear(m.matched)
	copy(m.candidates.patterns, m.set.always)
	if m.set.prefilter != nil {
		m.set.prefilter.scan(data, &m.candidates)
	}
	for _, d := range m.shared {
		d.searchAll(data, m.candidates.patterns)
	}
}

// Candidates yields the patterns that may match, in order. No other does.
func (m *Matcher) Candidates(yield func(pattern int) bool) {
	for i, word := range m.candidates.patterns {
		for ; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// Matches judges a candidate. It fails only if backtracking reaches a limit.
func (m *Matcher) Matches(pattern int) (bool, error) {
	p := m.set.patterns[pattern]
	if m.set.own[pattern] != nil && !m.runOwn(pattern) {
		return false, nil
	}
	if !p.Backtracks() {
		return true, nil
	}
	if len(m.wide) == 0 {
		m.wide = widen(m.wide, m.data)
	}
	return p.backtrack(m.wide)
}

// runOwn tries only the matches that could hold a literal where the prefilter saw one.
func (m *Matcher) runOwn(pattern int) bool {
	if m.own[pattern] == nil {
		m.own[pattern] = newDFA(m.set.own[pattern], ownBudgetBytes)
	}
	seen, lead := m.candidates.spans[pattern], m.set.patterns[pattern].clue.lead
	m.own[pattern].search(m.data, max(0, seen.first-lead), seen.last+1, m.matched)
	return m.matched.has(pattern)
}
