package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

var (
	// token cuts off a quotation, an escape, a class, the start of a group, a repeat, or one character.
	token = regexp.MustCompile(`(?s)^(?:\\Q.*?(?:\\E|$)|` + escape +
		`|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]` +
		`|\(\?P=\w+\)|\(\?(?:<?[=!]|[>#(]|[a-zA-Z-]*[:)])|(?:[*+?]|\{\d+(?:,\d*)?\})[+?]?|.)`)
	escapes = regexp.MustCompile(`(?s)` + escape)

	lookaround    = regexp.MustCompile(`^\(\?<?[=!]$`)
	backreference = regexp.MustCompile(`^(?:\\[1-9]|\\k|\(\?P=)`)
	// opaque begins what may hide parentheses, or make a part of the pattern conditional.
	opaque      = regexp.MustCompile(`^\(\?(?:[#(]|[a-zA-Z-]*x)`)
	possessive  = regexp.MustCompile(`^(?:[*+?]|\{.*\})\+$`)
	wideEscape  = regexp.MustCompile(`^\\(?:[pPX]|x\{0*[1-9a-fA-F][0-9a-fA-F]{2,}\})`)
	knownEscape = regexp.MustCompile(`^\\(?:[^a-zA-Z]|[aAbBcdDfknrsStvwWxzZ])`)
)

const escape = `\\(?:x\{[0-9a-fA-F]*\}|k<\w+>|k'\w+'|[1-9]\d*|c.|.)`

// spelledOut has PCRE's escapes that the engines lack or read otherwise, outside a class and inside one.
var spelledOut = map[string][2]string{
	`\h`: {`[ \t]`, ` \t`},
	`\s`: {`[\x0b\s]`, `\x0b\s`},
	`\S`: {`[^\x0b\s]`, `\x00-\x08\x0e-\x1f\x21-\xff`},
	`\e`: {`\x1b`, `\x1b`},
	`\H`: {`[^ \t]`},
	`\N`: {`[^\n]`},
	`\R`: {`(?:\r\n|[\n\x0b\f\r])`},
	`\K`: {`(?:)`}, // it moves a match's start, which does not matter here
}

// tokenize cuts a pattern up, with each of its bytes made a character.
func tokenize(text string) (tokens []string, err error) {
	if text == "" {
		return nil, errors.New("the pattern is empty")
	}
	for rest := string(widen(nil, []byte(text))); rest != ""; {
		t := token.FindString(rest)
		rest = rest[len(t):]
		if inClass := t[0] == '['; !strings.HasPrefix(t, `\Q`) {
			t = escapes.ReplaceAllStringFunc(t, func(e string) string {
				spelled, escapeErr := spellOut(e, inClass)
				err = errors.Join(err, escapeErr)
				return spelled
			})
		}
		tokens = append(tokens, t)
	}
	return tokens, err
}

func spellOut(escape string, inClass bool) (string, error) {
	spelled := spelledOut[escape][0]
	if inClass {
		spelled = spelledOut[escape][1]
	}
	switch {
	case spelled != "":
		return spelled, nil
	case wideEscape.MatchString(escape):
		return "", fmt.Errorf(`%s is for Unicode, and patterns match bytes; write the characters themselves, or \xNN`, escape)
	case !knownEscape.MatchString(escape):
		return "", fmt.Errorf("the escape %s is not supported", escape)
	}
	return escape, nil
}

func join(tokens []string) string { return strings.Join(tokens, "") }

func widen(dst []rune, data []byte) []rune {
	for _, c := range data {
		dst = append(dst, rune(c))
	}
	return dst
}

// relax returns a pattern that needs no backtracking and matches all that the given one does, or nil.
func relax(tokens []string) *syntax.Regexp {
	var kept []string
	skipping := 0 // how many groups deep in a lookaround
	for _, t := range tokens {
		switch {
		case opaque.MatchString(t):
			return nil
		case skipping > 0 && t == ")":
			skipping--
		case skipping > 0:
			if t[0] == '(' && !strings.HasSuffix(t, ")") {
				skipping++
			}
		case lookaround.MatchString(t):
			kept, skipping = append(kept, `(?:)`), 1
		case backreference.MatchString(t):
			kept = append(kept, `(?s:.*)`)
		case t == "(?>":
			kept = append(kept, "(?:")
		case possessive.MatchString(t):
			kept = append(kept, t[:len(t)-1])
		default:
			kept = append(kept, t)
		}
	}
	tree, err := syntax.Parse(join(kept), syntax.Perl)
	if err != nil {
		return nil
	}
	return tree
}
