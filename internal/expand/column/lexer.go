package column

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// lexer takes the tokens of a declaration from the front of a text.
type lexer struct{ rest string }

func (l *lexer) done() bool {
	l.rest = strings.TrimSpace(l.rest)
	return l.rest == ""
}

// word takes a run of letters, digits and underscores, which may be empty.
func (l *lexer) word() string {
	l.done()
	before := l.rest
	l.rest = strings.TrimLeftFunc(before, isWordRune)
	return before[:len(before)-len(l.rest)]
}

// take takes a keyword or a punctuation mark, if it comes next.
func (l *lexer) take(token string) (found bool) {
	before := *l
	if word := l.word(); word != "" {
		found = strings.EqualFold(word, token)
	} else if !isWordRune(rune(token[0])) {
		l.rest, found = strings.CutPrefix(l.rest, token)
	}
	if !found {
		*l = before
	}
	return found
}

func (l *lexer) need(tokens ...string) error {
	for _, token := range tokens {
		if !l.take(token) {
			return l.expected(strconv.Quote(token))
		}
	}
	return nil
}

// quoted takes text inside one of the quotes, which is doubled to stand for itself.
func (l *lexer) quoted(quotes string) (text string, found bool) {
	if l.done() || !strings.Contains(quotes, l.rest[:1]) {
		return "", false
	}
	quote, rest := l.rest[:1], l.rest
	var parts []string
	for strings.HasPrefix(rest, quote) {
		if text, rest, found = strings.Cut(rest[1:], quote); !found {
			return "", false
		}
		parts = append(parts, text)
	}
	l.rest = rest
	return strings.Join(parts, quote), true
}

func (l *lexer) name(what string) (string, error) {
	before := *l
	name, found := l.quoted("\"`")
	if !found {
		name = l.word()
	}
	if name == "" || !utf8.ValidString(name) || strings.Contains(name, "\x00") {
		return "", before.expected(what)
	}
	return name, nil
}

func (l *lexer) number(what string, least, most int) (int, error) {
	before := *l
	n, err := strconv.Atoi(l.word())
	if err != nil || n < least || n > most {
		return 0, before.expected(fmt.Sprintf("%s, from %d to %d,", what, least, most))
	}
	return n, nil
}

func (l *lexer) expected(what string) error {
	if l.done() {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s at %.30q", what, l.rest)
}
