package dml

import (
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/query/lex"
)

// token is a word, a quoted name, a mark, or all that a pair of brackets or a CASE encloses.
type token struct {
	start, end int
	text       string
}

// phrase is a stretch of a statement's tokens.
type phrase struct {
	source string
	tokens []token
	// unbalanced is set by tokenize. Such text could mean something else once it is put in a SELECT.
	unbalanced bool
}

func tokenize(sql string) phrase {
	p, depth, last := phrase{source: sql}, 0, ""
	for t := range lex.Tokens(sql) {
		at, text := t.Start, t.Text
		if depth == 0 {
			p.tokens = append(p.tokens, token{start: at})
		}
		p.unbalanced = p.unbalanced || strings.HasPrefix(sql[at:], "/*") || depth == 0 && text == ")"
		at += len(text)
		current := &p.tokens[len(p.tokens)-1]
		current.end, current.text = at, sql[current.start:at]
		switch word := strings.ToUpper(text); {
		case last == ".": // a field may be named like a keyword
		case word == "(", word == "[", word == "{", word == "CASE":
			depth++
		case depth > 0 && (word == ")" || word == "]" || word == "}" || word == "END" && last != "AS"):
			depth--
		}
		if last = strings.ToUpper(text); last == "." && at >= 2 && strings.ContainsAny(sql[at-2:at-1], "0123456789") {
			last = "" // it may end a number
		}
	}
	p.unbalanced = p.unbalanced || depth > 0
	return p
}

func (p phrase) part(from, to int) phrase { return phrase{source: p.source, tokens: p.tokens[from:to]} }

func (p phrase) empty() bool { return len(p.tokens) == 0 }

// String returns the phrase as it was written, without any comment before or after.
func (p phrase) String() string {
	if p.empty() {
		return ""
	}
	return p.source[p.tokens[0].start:p.tokens[len(p.tokens)-1].end]
}

// is reports whether the token at i is one of words, as a keyword.
func (p phrase) is(i int, words ...string) bool {
	after := func(word string) bool { return i > 0 && strings.EqualFold(p.tokens[i-1].text, word) }
	return i < len(p.tokens) && slices.Contains(words, strings.ToUpper(p.tokens[i].text)) &&
		!after(".") && (!after("DISTINCT") || !strings.EqualFold(p.tokens[i].text, "FROM"))
}

// take removes words from the front, if they are all there.
func (p *phrase) take(words ...string) bool {
	for i, word := range words {
		if !p.is(i, word) {
			return false
		}
	}
	p.tokens = p.tokens[len(words):]
	return true
}

// until removes and returns what comes before the first of words, or everything.
func (p *phrase) until(words ...string) phrase {
	count := 0
	for count < len(p.tokens) && !p.is(count, words...) {
		count++
	}
	front := p.part(0, count)
	p.tokens = p.tokens[count:]
	return front
}

// split returns the items of a list.
func (p phrase) split() (items []phrase) {
	for more := true; more; more = p.take(",") {
		items = append(items, p.until(","))
	}
	return items
}

// inside returns what a phrase that is one pair of round brackets holds.
func (p phrase) inside() (phrase, bool) {
	text, opened := strings.CutPrefix(p.String(), "(")
	text, closed := strings.CutSuffix(text, ")")
	return tokenize(text), opened && closed && len(p.tokens) == 1
}

// name removes a name from the front, if there is one.
func (p *phrase) name() (string, bool) {
	if p.empty() {
		return "", false
	}
	text, named := lex.Token{Text: p.tokens[0].text}.Name()
	if !named {
		return "", false
	}
	p.tokens = p.tokens[1:]
	return text, true
}

// qualifiedName removes a name, and the schema before it if there is one.
func (p *phrase) qualifiedName() (schema, name string, named bool) {
	if name, named = p.name(); named && p.take(".") {
		schema = name
		name, named = p.name()
	}
	return schema, name, named
}

// names returns the bare names in a pair of brackets.
func (p phrase) names() (all []string, _ bool) {
	list, bracketed := p.inside()
	for _, item := range list.split() {
		name, named := item.name()
		if !bracketed || !named || !item.empty() {
			return nil, false
		}
		all = append(all, name)
	}
	return all, true
}
