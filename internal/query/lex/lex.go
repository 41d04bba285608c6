// Package lex cuts SQL into words, literals and marks, as DuckDB and PostgreSQL do.
// It parses nothing, and any text is cut somehow.
package lex

import (
	"iter"
	"regexp"
	"strings"
)

// Token is a word, a quoted name, a string, a parameter or one character. A
// string or a comment that is never closed is a token that takes the rest.
type Token struct {
	Start int
	Text  string
}

// End returns where the token ends.
func (t Token) End() int { return t.Start + len(t.Text) }

// Is reports whether the token is a keyword or a mark, in any case.
func (t Token) Is(word string) bool { return strings.EqualFold(t.Text, word) }

// Name returns the name that the token spells, if it is a word or a quoted name.
func (t Token) Name() (string, bool) {
	if len(t.Text) > 2 && t.Text[0] == '"' && t.Text[len(t.Text)-1] == '"' {
		return strings.ReplaceAll(t.Text[1:len(t.Text)-1], `""`, `"`), true
	}
	return t.Text, bareName.MatchString(t.Text)
}

// Parameter returns what follows the $ of a parameter, or "" for a question mark.
func (t Token) Parameter() (string, bool) {
	if t.Text == "?" {
		return "", true
	}
	name, found := strings.CutPrefix(t.Text, "$")
	return name, found && name != "" && !strings.Contains(name, "$")
}

var (
	lexeme = regexp.MustCompile(`(?s)^(?:[eE]'(?:[^'\\]|''|\\.)*'?|'(?:[^']|'')*'?|"(?:[^"]|"")*"?|\$\w+|` +
		`[\w\x{80}-\x{10FFFF}][\w$\x{80}-\x{10FFFF}]*|.)`)
	bareName    = regexp.MustCompile(`^[A-Za-z_\x{80}-\x{10FFFF}][\w$\x{80}-\x{10FFFF}]*$`)
	blank       = regexp.MustCompile(`^(?:\s|--[^\r\n]*)*`)
	dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)
	commentMark = regexp.MustCompile(`/\*|\*/`)
)

// Tokens yields all but spaces and comments.
func Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for at := skipBlank(sql, 0); at < len(sql); {
			t := Token{at, lexemeOf(sql[at:])}
			if !yield(t) {
				return
			}
			at = skipBlank(sql, t.End())
		}
	}
}

// skipBlank returns where the next token begins. Block comments nest, and one that is not closed is no blank.
func skipBlank(sql string, at int) int {
	for {
		if at += len(blank.FindString(sql[at:])); !strings.HasPrefix(sql[at:], "/*") {
			return at
		}
		for start, depth := at, 0; depth > 0 || at == start; {
			mark := commentMark.FindStringIndex(sql[at:])
			if mark == nil {
				return start
			}
			if at += mark[1]; sql[at-1] == '*' {
				depth++
			} else {
				depth--
			}
		}
	}
}

func lexemeOf(sql string) string {
	if strings.HasPrefix(sql, "/*") {
		return sql // skipBlank found no end to it
	}
	if tag := dollarQuote.FindString(sql); tag != "" {
		_, after, _ := strings.Cut(sql[len(tag):], tag)
		return sql[:len(sql)-len(after)]
	}
	return lexeme.FindString(sql)
}

// Split cuts SQL at its semicolons, and leaves out empty statements. The rest
// is what follows the last semicolon, unless that is only space and comments.
func Split(sql string) (statements []string, rest string) {
	start, hasCode := 0, false
	for t := range Tokens(sql) {
		if t.Text != ";" {
			hasCode = true
			continue
		}
		if hasCode {
			statements = append(statements, strings.TrimSpace(sql[start:t.Start]))
		}
		start, hasCode = t.End(), false
	}
	if hasCode {
		rest = sql[start:]
	}
	return statements, rest
}
