package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/registry/schema"
)

// Level is what a new version of a subject must be compatible with.
type Level string

// The levels. Backward means that the new schema reads what the latest wrote,
// forward the reverse, and full both. Transitive ones compare with every version.
const (
	None               Level = "NONE"
	Backward           Level = "BACKWARD"
	BackwardTransitive Level = "BACKWARD_TRANSITIVE"
	Forward            Level = "FORWARD"
	ForwardTransitive  Level = "FORWARD_TRANSITIVE"
	Full               Level = "FULL"
	FullTransitive     Level = "FULL_TRANSITIVE"
)

var levels = []Level{None, Backward, BackwardTransitive, Forward, ForwardTransitive, Full, FullTransitive}

func (l Level) direction() Level { return Level(strings.TrimSuffix(string(l), "_TRANSITIVE")) }

// against returns those of a subject's live versions that a new one is compared with.
func (l Level) against(live []version) []version {
	if l != l.direction() {
		return live
	}
	return live[max(0, len(live)-1):]
}

// Test returns why a definition could not be a subject's next version, or
// nothing if it could. If number is not zero, it is compared with that version alone.
func (r *Registry) Test(ctx context.Context, name string, number int32, d Definition) ([]string, error) {
	return view(ctx, r, func(s *state) ([]string, error) {
		sub, c, config, err := s.prepare(name, d)
		if err != nil {
			return nil, err
		}
		against := config.Level.against(sub.visible(Live))
		if number != 0 && (number != Latest || len(against) > 0) {
			v, err := sub.version(number, Live)
			if err != nil {
				return nil, ErrVersionNotFound.Errorf("Version %d not found.", number)
			}
			against = []version{v}
		}
		return s.problems(c.parsed, config.Level, against)
	})
}

// problems returns those with the newest version that has any.
func (s *state) problems(proposed schema.Schema, level Level, against []version) (problems []string, _ error) {
	if level == None {
		return nil, nil
	}
	for _, v := range slices.Backward(against) {
		st, err := s.stored(v.ID)
		if err != nil {
			return nil, err
		}
		earlier, err := s.parse(st.Definition)
		if err != nil {
			return nil, fmt.Errorf("version %d: %w", v.Number, err)
		}
		if level.direction() != Forward {
			for _, p := range schema.Problems(proposed, earlier) {
				problems = append(problems, fmt.Sprintf("the new schema cannot read version %d: %s", v.Number, p))
			}
		}
		if level.direction() != Backward {
			for _, p := range schema.Problems(earlier, proposed) {
				problems = append(problems, fmt.Sprintf("version %d cannot read the new schema: %s", v.Number, p))
			}
		}
		if len(problems) > 0 {
			break
		}
	}
	return problems, nil
}
