package schema

import (
	"fmt"
	"strings"
)

// maxSteps bounds a comparison, since nested alternatives multiply.
const maxSteps = 500_000

// weight is the steps that it takes to look at some names.
func weight(names ...string) (steps int) {
	for _, name := range names {
		steps += 1 + len(name)/64
	}
	return steps
}

// mismatch is a problem, and the way to it.
type mismatch struct {
	step  string
	inner *mismatch
	text  string
}

func mismatchf(format string, args ...any) *mismatch {
	return &mismatch{text: fmt.Sprintf(format, args...)}
}

func (m *mismatch) under(step string) *mismatch {
	if m == nil {
		return nil
	}
	return &mismatch{step: step, inner: m}
}

func (m *mismatch) String() string {
	steps := []string{"#"}
	for ; m.inner != nil; m = m.inner {
		steps = append(steps, m.step)
	}
	return strings.Join(steps, "/") + ": " + m.text
}

var tooIntricate = mismatchf("the schemas are too intricate to compare; set the subject's compatibility to NONE")

// memo compares each pair of a reader's and a writer's nodes once, within a budget.
type memo[Node comparable] struct {
	// known has the answer for each pair. One being compared counts as fine, which ends cycles.
	known map[[2]Node]*mismatch
	order [][2]Node
	steps int
	depth int
}

func (m *memo[Node]) spent() bool { return m.steps > maxSteps }

func (m *memo[Node]) once(r, w Node, compare func(r, w Node) *mismatch) *mismatch {
	if m.steps++; m.spent() || m.depth > 4*maxDepth {
		return tooIntricate
	}
	pair := [2]Node{r, w}
	if found, ok := m.known[pair]; ok {
		return found
	} else if m.known == nil {
		m.known = map[[2]Node]*mismatch{}
	}
	assumed := len(m.order)
	m.known[pair], m.order = nil, append(m.order, pair)
	m.depth++
	found := compare(r, w)
	m.depth--
	if found != nil {
		// What passed since may have rested on this pair passing.
		for _, later := range m.order[assumed:] {
			delete(m.known, later)
		}
		m.known[pair], m.order = found, m.order[:assumed]
	}
	return found
}

// report spells the outcome of a whole comparison.
func (m *memo[Node]) report(found *mismatch) []string {
	switch {
	case m.spent():
		return []string{tooIntricate.text}
	case found != nil:
		return []string{found.String()}
	}
	return nil
}
