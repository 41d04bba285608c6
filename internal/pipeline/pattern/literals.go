package pattern

import (
	"math"
	"regexp/syntax"
	"slices"
	"unicode"
)

const (
	minLiteralBytes = 3
	maxLiteralBytes = 32
	maxSpellings    = 32 // of one stretch of a pattern
	maxClassBytes   = 4  // a larger class ends a literal
	maxPieces       = 7
	maxLiterals     = 256 // of one pattern
)

// unbounded stands for any number of bytes.
const unbounded = 1 << 30

// A clue is some literals, of which each match holds one. Case is folded. The zero value says nothing.
type clue struct {
	literals []string
	lead     int // the most bytes that a match has before its literal
}

// facts are what is known of the texts that a part of a pattern matches.
type facts struct {
	exact    []string // unless it is nil, each text is one of these
	required clue
}

// clueTo returns a pattern's best clue, or none if that is not worth looking for.
func clueTo(tree *syntax.Regexp) clue {
	if c := analyze(tree).best(); shortest(c.literals) >= minLiteralBytes {
		return c
	}
	return clue{}
}

// piecesOf returns a literal from each piece of a pattern such as a.*b.*c, all of
// which a match holds. Its automaton may have far to go, so it waits for them all.
func piecesOf(tree *syntax.Regexp) (pieces []string) {
	if tree.Op != syntax.OpConcat || longest(tree) < unbounded {
		return nil
	}
	for _, sub := range tree.Sub {
		if c := clueTo(sub); len(c.literals) == 1 {
			pieces = append(pieces, c.literals[0])
		}
	}
	if len(pieces) < 2 {
		return nil
	}
	return pieces[:min(len(pieces), maxPieces)]
}

func (f facts) best() clue { return better(clue{literals: f.exact}, f.required) }

func analyze(re *syntax.Regexp) facts {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return facts{exact: []string{""}}
	case syntax.OpLiteral:
		return sequence(len(re.Rune), func(i int) (facts, int) { return character(re.Rune[i], re.Flags&syntax.FoldCase != 0), 1 })
	case syntax.OpCharClass:
		return class(re.Rune)
	case syntax.OpCapture:
		return analyze(re.Sub[0])
	case syntax.OpPlus:
		return facts{required: analyze(re.Sub[0]).best()}
	case syntax.OpQuest:
		return facts{exact: union(analyze(re.Sub[0]).exact, []string{""}, maxSpellings)}
	case syntax.OpConcat:
		return sequence(len(re.Sub), func(i int) (facts, int) { return analyze(re.Sub[i]), longest(re.Sub[i]) })
	case syntax.OpAlternate:
		all := analyze(re.Sub[0])
		all.required = all.best()
		for _, sub := range re.Sub[1:] {
			f := analyze(sub)
			all.exact = union(all.exact, f.exact, maxSpellings)
			all.required = clue{union(all.required.literals, f.best().literals, maxLiterals), max(all.required.lead, f.best().lead)}
		}
		return all
	default:
		return facts{}
	}
}

// longest returns the most bytes that a simplified pattern matches.
func longest(re *syntax.Regexp) (most int) {
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpStar, syntax.OpPlus:
		return unbounded
	}
	for _, sub := range re.Sub {
		if re.Op == syntax.OpAlternate {
			most = max(most, longest(sub))
		} else {
			most = min(most+longest(sub), unbounded)
		}
	}
	return most
}

func character(r rune, anyCase bool) facts {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); anyCase && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	return class(ranges)
}

func class(ranges []rune) (f facts) {
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= min(pair[1], math.MaxUint8); r++ {
			if spelling := string([]byte{fold(byte(r))}); !slices.Contains(f.exact, spelling) {
				f.exact = append(f.exact, spelling)
			}
			if len(f.exact) > maxClassBytes {
				return facts{}
			}
		}
	}
	return f
}

// sequence joins parts for as long as their spellings are few, and keeps the best stretch.
func sequence(count int, part func(int) (_ facts, longest int)) facts {
	stretch, whole, before := clue{literals: []string{""}}, true, 0
	var best clue
	for i := range count {
		f, length := part(i)
		after := min(before+length, unbounded)
		best = better(best, clue{f.required.literals, min(before+f.required.lead, unbounded)})
		switch {
		case f.exact == nil:
			stretch, whole = clue{[]string{""}, after}, false
		case len(stretch.literals)*len(f.exact) > maxSpellings || shortest(stretch.literals) >= maxLiteralBytes:
			stretch, whole = clue{f.exact, before}, false
		default:
			stretch.literals = product(stretch.literals, f.exact)
		}
		best, before = better(best, stretch), after
	}
	if whole {
		return facts{stretch.literals, best}
	}
	return facts{required: best}
}

func product(heads, tails []string) (all []string) {
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}

func union(a, b []string, limit int) []string {
	if a == nil || b == nil || len(a)+len(b) > limit {
		return nil
	}
	return slices.Concat(a, b)
}

// better prefers the clue whose shortest literal is longer, and then the one with fewer.
func better(a, b clue) clue {
	if m, n := shortest(a.literals), shortest(b.literals); m > n || m == n && len(a.literals) <= len(b.literals) {
		return a
	}
	return b
}

func shortest(literals []string) int {
	if len(literals) == 0 {
		return -1
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
