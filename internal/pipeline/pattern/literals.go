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
	maxSpellings    = 32  // of one stretch of a pattern
	maxClassBytes   = 4   // a larger class ends a literal
	maxLiterals     = 256 // of one pattern
)

// facts are what is known of the texts that a part of a pattern matches. Case is folded, and nil is nothing known.
type facts struct {
	exact    []string // each is one of these
	required []string // each holds one of these
}

// requiredLiterals returns literals of which each match holds one, or nil if there are none worth looking for.
func requiredLiterals(tree *syntax.Regexp) []string {
	if literals := analyze(tree).best(); shortest(literals) >= minLiteralBytes {
		return literals
	}
	return nil
}

func (f facts) best() []string { return better(f.exact, f.required) }

func analyze(re *syntax.Regexp) facts {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return facts{exact: []string{""}}
	case syntax.OpLiteral:
		return sequence(len(re.Rune), func(i int) facts { return character(re.Rune[i], re.Flags&syntax.FoldCase != 0) })
	case syntax.OpCharClass:
		return class(re.Rune)
	case syntax.OpCapture:
		return analyze(re.Sub[0])
	case syntax.OpPlus:
		return facts{required: analyze(re.Sub[0]).best()}
	case syntax.OpQuest:
		return facts{exact: union(analyze(re.Sub[0]).exact, []string{""}, maxSpellings)}
	case syntax.OpConcat:
		return sequence(len(re.Sub), func(i int) facts { return analyze(re.Sub[i]) })
	case syntax.OpAlternate:
		all := analyze(re.Sub[0])
		all.required = all.best()
		for _, sub := range re.Sub[1:] {
			f := analyze(sub)
			all = facts{union(all.exact, f.exact, maxSpellings), union(all.required, f.best(), maxLiterals)}
		}
		return all
	default:
		return facts{}
	}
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
func sequence(count int, part func(int) facts) facts {
	stretch, whole := []string{""}, true
	var best []string
	for i := range count {
		f := part(i)
		best = better(best, f.required)
		if f.exact != nil && len(stretch)*len(f.exact) <= maxSpellings && shortest(stretch) < maxLiteralBytes {
			stretch = product(stretch, f.exact)
		} else if stretch, whole = f.exact, false; stretch == nil {
			stretch = []string{""}
		}
		best = better(best, stretch)
	}
	if whole {
		return facts{stretch, best}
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

// better prefers the set whose shortest literal is longer, and then the smaller set.
func better(a, b []string) []string {
	if m, n := shortest(a), shortest(b); m > n || m == n && len(a) <= len(b) {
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
