package cli

import (
	"regexp"
	"strings"
)

// quotedToken matches, at the start of the text, what hides a semicolon or a
// quote. A word is matched whole, so that an e or a $ inside it opens nothing.
var (
	quotedToken = regexp.MustCompile(`(?s)^(?:[eE]'(?:[^'\\]|\\.|'')*'?|'[^']*'?|"[^"]*"?|[\pL_][\pL\pN_$]*)`)
	dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)
)

// splitStatements cuts SQL at its semicolons. The rest is what follows the last
// one, unless that is only space and comments.
func splitStatements(sql string) (statements []string, rest string) {
	sql = strings.TrimPrefix(sql, "\ufeff")
	start, hasCode := 0, false
	for at := 0; at < len(sql); {
		length, isCode := nextToken(sql[at:])
		if sql[at] == ';' {
			if hasCode {
				statements = append(statements, strings.TrimSpace(sql[start:at]))
			}
			start, hasCode = at+1, false
		} else if isCode {
			hasCode = true
		}
		at += length
	}
	if hasCode {
		rest = sql[start:]
	}
	return statements, rest
}

// nextToken measures the first token. One that is never closed takes the rest, and counts as code.
func nextToken(sql string) (length int, isCode bool) {
	switch {
	case strings.IndexByte(" \t\r\n", sql[0]) >= 0:
		return 1, false
	case strings.HasPrefix(sql, "--"):
		comment, _, _ := strings.Cut(sql, "\n")
		return len(comment), false
	case strings.HasPrefix(sql, "/*"):
		length, closed := blockComment(sql)
		return length, !closed
	}
	if tag := dollarQuote.FindString(sql); tag != "" {
		_, after, _ := strings.Cut(sql[len(tag):], tag)
		return len(sql) - len(after), true
	}
	return max(len(quotedToken.FindString(sql)), 1), true
}

// blockComment measures a comment, which may hold others.
func blockComment(sql string) (length int, closed bool) {
	for at, depth := 0, 0; at+2 <= len(sql); at++ {
		switch sql[at : at+2] {
		case "/*":
			at, depth = at+1, depth+1
		case "*/":
			if at, depth = at+1, depth-1; depth == 0 {
				return at + 1, true
			}
		}
	}
	return len(sql), false
}
