// Package pattern matches hundreds of PCRE-style patterns against bytes at once.
//
// One pass over the data looks for a literal that each pattern needs, and only
// the patterns whose literal is there are run, near where it is, each as an automaton
// that takes time linear in the data. Patterns that need no literal share automata,
// which always run. One with lookaround or a backreference goes through all that with
// those parts left out, and only then to a backtracking engine with a time limit.
//
// As in PCRE without its UTF option, a character is a byte.
package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Pattern is a compiled pattern.
type Pattern struct {
	// program matches what the pattern does, or more if there is a backtracker. It may then be nil.
	program     *syntax.Prog
	clue        clue
	pieces      []string
	backtracker *regexp2.Regexp
}

var setClock = sync.OnceFunc(func() { regexp2.SetTimeoutCheckPeriod(5 * time.Millisecond) })

// Compile compiles a pattern. timeLimit bounds each match that has to backtrack.
func Compile(text string, timeLimit time.Duration) (*Pattern, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	p := new(Pattern)
	tree, linearErr := syntax.Parse(join(tokens), syntax.Perl)
	if linearErr != nil {
		setClock()
		if p.backtracker, err = regexp2.Compile(join(tokens), regexp2.RE2); err != nil {
			return nil, fmt.Errorf("not a valid pattern: %w", err)
		}
		p.backtracker.MatchTimeout = timeLimit
		if tree = relax(tokens); tree == nil {
			return p, nil
		}
	}
	tree = tree.Simplify()
	if p.clue = clueTo(tree); p.clue.literals != nil {
		p.pieces = piecesOf(tree)
	}
	p.program, err = syntax.Compile(tree)
	return p, err
}

// Backtracks reports whether the pattern needs the backtracking engine.
func (p *Pattern) Backtracks() bool { return p.backtracker != nil }

// backtrack leaves out the engine's own error, which quotes the data.
func (p *Pattern) backtrack(data []rune) (bool, error) {
	matched, err := p.backtracker.MatchRunes(data)
	switch {
	case err == nil:
		return matched, nil
	case errors.Is(err, regexp2.ErrBacktrackingStackLimit):
		return false, errors.New("it backtracked past its memory limit")
	default:
		return false, fmt.Errorf("it backtracked past its time limit of %v", p.backtracker.MatchTimeout)
	}
}
