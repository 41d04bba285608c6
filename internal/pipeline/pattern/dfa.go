package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strconv"
)

// A step in the table is the row of the next state, with a flag if there is more to do than go there.
const (
	notable uint32 = 1 << 31
	unknown        = ^uint32(0)

	stateOverheadBytes = 128
)

// A dfa runs an nfa with one look-up for each byte. Its states are made when
// they are first reached, and all forgotten when they outgrow their budget, so
// at worst a byte costs one pass over the nfa.
type dfa struct {
	*nfa
	budgetBytes int

	table     []uint32 // a row for each state, and a column for each class
	states    []state
	rows      map[string]uint32
	usedBytes int
	forgotten int // how often; a row from before means nothing

	visited                 bitset
	stack, reached, matched []uint32
	key                     []byte
}

type state struct {
	nodes    []uint32
	previous rune     // the context of the byte that led here
	matched  []uint32 // the patterns that ended just before that byte
	closed   bool
}

func newDFA(a *nfa, budgetBytes int) *dfa {
	d := &dfa{nfa: a, budgetBytes: budgetBytes, visited: newBitset(len(a.nodes)), rows: map[string]uint32{}}
	d.forget()
	return d
}

// startContexts are those of the first rows, in which a search begins.
var startContexts = []rune{endOfData, '\n', 'a', ' '}

func (d *dfa) forget() {
	clear(d.rows)
	d.table, d.states, d.usedBytes = d.table[:0], d.states[:0], 0
	d.forgotten++
	d.rowOf(state{nodes: d.anchored, previous: endOfData})
	for _, context := range startContexts[1:] {
		d.rowOf(state{previous: context})
	}
}

func (d *dfa) startRow(data []byte, at int) uint32 {
	if at == 0 {
		return 0
	}
	return uint32(slices.Index(startContexts, contextOf(rune(data[at-1]))) * len(d.examples))
}

func (d *dfa) isDead(s *state) bool { return len(s.nodes) == 0 && (s.closed || len(d.floating) == 0) }

// step takes one step, and adds the patterns that end at it. It returns false if no more can match.
func (d *dfa) step(row, class uint32, found bitset) (next uint32, more bool) {
	step := d.table[row+class]
	if step == unknown {
		step = d.learn(row, class)
	}
	if next = step &^ notable; step == next {
		return next, true
	}
	s := &d.states[next/uint32(len(d.examples))]
	for _, pattern := range s.matched {
		found.add(int(pattern))
	}
	return next, !d.isDead(s) && len(s.matched) < d.patterns
}

// learn works out a step, and keeps it in the table.
func (d *dfa) learn(row, class uint32) uint32 {
	from := d.states[int(row)/len(d.examples)]
	if d.usedBytes > d.budgetBytes {
		d.forget()
		row = d.rowOf(from)
	}
	to := d.follow(from, d.examples[class])
	step := d.rowOf(to)
	if len(to.matched) > 0 || d.isDead(&to) {
		step |= notable
	}
	d.table[row+class] = step
	return step
}

// follow returns the state after c, in memory that the next call uses again.
func (d *dfa) follow(from state, c rune) state {
	if c == closing {
		return state{nodes: from.nodes, previous: from.previous, closed: true}
	}
	holds := syntax.EmptyOpContext(from.previous, c)
	clear(d.visited)
	d.reached, d.matched = d.reached[:0], d.matched[:0]
	if d.stack = append(d.stack[:0], from.nodes...); !from.closed {
		d.stack = append(d.stack, d.floating...)
	}
	for len(d.stack) > 0 {
		id := d.stack[len(d.stack)-1]
		d.stack = d.stack[:len(d.stack)-1]
		if d.visited.has(int(id)) {
			continue
		}
		d.visited.add(int(id))
		switch n := &d.nodes[id]; n.op {
		case syntax.InstAlt:
			d.stack = append(d.stack, n.next, n.arg)
		case syntax.InstNop, syntax.InstCapture:
			d.stack = append(d.stack, n.next)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(n.arg)&^holds == 0 {
				d.stack = append(d.stack, n.next)
			}
		case syntax.InstMatch:
			d.matched = append(d.matched, n.arg)
		case syntax.InstRune:
			if c != endOfData && n.accepts(byte(c)) {
				d.reached = append(d.reached, n.next)
			}
		}
	}
	slices.Sort(d.reached)
	slices.Sort(d.matched)
	return state{nodes: slices.Compact(d.reached), previous: contextOf(c), matched: d.matched, closed: from.closed}
}

// rowOf finds a state, or adds a copy of it.
func (d *dfa) rowOf(s state) uint32 {
	d.key = strconv.AppendBool(append(d.key[:0], byte(s.previous)), s.closed)
	d.key = binary.AppendUvarint(d.key, uint64(len(s.matched)))
	for _, list := range [][]uint32{s.matched, s.nodes} {
		for _, id := range list {
			d.key = binary.AppendUvarint(d.key, uint64(id))
		}
	}
	if row, ok := d.rows[string(d.key)]; ok {
		return row
	}
	row := uint32(len(d.table))
	d.rows[string(d.key)] = row
	d.states = append(d.states, state{slices.Clone(s.nodes), s.previous, slices.Clone(s.matched), s.closed})
	for range d.examples {
		d.table = append(d.table, unknown)
	}
	d.usedBytes += 4*(len(d.examples)+len(s.nodes)) + len(d.key) + stateOverheadBytes
	return row
}
