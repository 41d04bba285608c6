package pattern

import (
	"regexp/syntax"
	"slices"
)

// An nfa is the programs of some patterns as one, over bytes. It does not change once built.
type nfa struct {
	nodes    []node
	anchored []uint32 // where the patterns that begin with \A start
	floating []uint32 // where the others do
	patterns int

	// Bytes that nothing here tells apart share a class. The last two classes are closing and endOfData.
	classOf  [256]uint8
	examples []rune // a byte of each class
}

type node struct {
	op    syntax.InstOp
	next  uint32
	arg   uint32    // the other branch, the assertion, or the pattern that has matched
	takes [4]uint64 // the bytes that lead to next
}

func (n *node) accepts(c byte) bool { return bitset(n.takes[:]).has(int(c)) }

// What an automaton may be given besides bytes.
const (
	endOfData rune = -1
	closing   rune = -2 // no match may start after this, so the automaton soon has nothing to follow
)

func newNFA(patterns []*Pattern, indexes []int) *nfa {
	a := &nfa{patterns: len(indexes)}
	for _, index := range indexes {
		a.addProgram(patterns[index].program, index)
	}
	a.classify()
	return a
}

func (a *nfa) addProgram(p *syntax.Prog, pattern int) {
	base := uint32(len(a.nodes))
	if start := base + uint32(p.Start); p.StartCond()&syntax.EmptyBeginText != 0 {
		a.anchored = append(a.anchored, start)
	} else {
		a.floating = append(a.floating, start)
	}
	for _, inst := range p.Inst {
		n := node{op: inst.Op, next: base + inst.Out, arg: inst.Arg}
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			n.op, n.arg = syntax.InstAlt, base+inst.Arg
		case syntax.InstMatch:
			n.arg = uint32(pattern)
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			n.op = syntax.InstRune
			for c := range 256 {
				if inst.MatchRune(rune(c)) {
					bitset(n.takes[:]).add(c)
				}
			}
		}
		a.nodes = append(a.nodes, n)
	}
}

func (a *nfa) classify() {
	alike := func(c, d byte) bool {
		return contextOf(rune(c)) == contextOf(rune(d)) &&
			!slices.ContainsFunc(a.nodes, func(n node) bool { return n.accepts(c) != n.accepts(d) })
	}
	for c := range 256 {
		class := slices.IndexFunc(a.examples, func(example rune) bool { return alike(byte(c), byte(example)) })
		if class < 0 {
			class, a.examples = len(a.examples), append(a.examples, rune(c))
		}
		a.classOf[c] = uint8(class)
	}
	a.examples = append(a.examples, closing, endOfData)
}

// contextOf returns one character for all those that ^, $ and \b treat as they do c.
func contextOf(c rune) rune {
	switch {
	case c == endOfData, c == '\n':
		return c
	case syntax.IsWordChar(c):
		return 'a'
	default:
		return ' '
	}
}
