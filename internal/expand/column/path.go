package column

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Step is one step of a path: an index in an array or, if Index is nil, a key.
type Step struct {
	Key   string `json:"key,omitempty"`
	Index *int   `json:"index,omitempty"`
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// JSONPath spells the column's path the way SQL's JSON functions take it.
func (c Column) JSONPath() string {
	if len(c.Path) == 0 {
		return ""
	}
	path := []byte("$")
	for _, key := range c.Path {
		path = Step{Key: key}.Append(path)
	}
	for _, step := range c.Steps {
		path = step.Append(path)
	}
	return string(path)
}

// Append adds the step to the spelling of a path.
func (s Step) Append(path []byte) []byte {
	switch {
	case s.Index != nil:
		return fmt.Appendf(path, "[%d]", *s.Index)
	case s.Key == "" || strings.TrimFunc(s.Key, isWordRune) != "":
		return strconv.AppendQuote(append(path, '.'), s.Key)
	default:
		return append(append(path, '.'), s.Key...)
	}
}

// parsePath reads a path such as $.items[0]."unit price" or $['unit price'].
func parsePath(text string) (keys []string, steps []Step, err error) {
	rest, rooted := strings.CutPrefix(text, "$")
	if !rooted {
		return nil, nil, errors.New("it must start with $, as in $.user.id")
	}
	for rest != "" {
		var step Step
		if step, rest, err = cutStep(rest); err != nil {
			return nil, nil, err
		}
		if step.Index != nil || steps != nil {
			steps = append(steps, step)
		} else {
			keys = append(keys, step.Key)
		}
	}
	if len(keys) == 0 {
		return nil, nil, errors.New("it must start with a key, as in $.user")
	}
	return keys, steps, nil
}

func cutStep(text string) (step Step, rest string, err error) {
	switch {
	case strings.HasPrefix(text, `."`):
		if quoted, err := strconv.QuotedPrefix(text[1:]); err == nil {
			step.Key, err = strconv.Unquote(quoted)
			return step, text[1+len(quoted):], err
		}
	case text[0] == '.':
		end := 1 + strings.IndexAny(text[1:]+".", ".[")
		if step.Key = text[1:end]; step.Key != "" && step.Key != "*" {
			return step, text[end:], nil
		}
	case strings.HasPrefix(text, `['`) || strings.HasPrefix(text, `["`):
		if key, rest, closed := strings.Cut(text[2:], text[1:2]+"]"); closed {
			return Step{Key: key}, rest, nil
		}
	case text[0] == '[':
		digits, rest, closed := strings.Cut(text[1:], "]")
		if index, err := strconv.Atoi(digits); closed && err == nil && index >= 0 {
			return Step{Index: &index}, rest, nil
		}
	}
	return step, "", fmt.Errorf(`expected .key, ."key" or [index] at %s`, text)
}
