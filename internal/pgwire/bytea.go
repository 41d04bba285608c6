package pgwire

import (
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/query/lex"
)

var hexLiteral = regexp.MustCompile(`^'\\x([[:xdigit:]]{2})*'$`)

// respellBytea gives each byte of a bytea such as '\xdead' an escape of its own. DuckDB would take all but the first for text.
func respellBytea(sql string) string {
	if !strings.Contains(sql, `'\x`) {
		return sql
	}
	var out strings.Builder
	all, copied := words(sql), 0
	for i, t := range all {
		isBytea := startsWith(all[max(i-1, 0):], "bytea") || startsWith(all[i+1:], ":", ":", "bytea") || startsWith(all[i+1:], "AS", "bytea", ")")
		if !isBytea || !hexLiteral.MatchString(t.Text) {
			continue
		}
		out.WriteString(sql[copied:t.Start] + "'")
		for digits := t.Text[len(`'\x`) : len(t.Text)-1]; digits != ""; digits = digits[2:] {
			out.WriteString(`\x` + digits[:2])
		}
		copied = t.End() - len("'")
	}
	return out.String() + sql[copied:]
}

func startsWith(all []lex.Token, wanted ...string) bool {
	return len(all) >= len(wanted) && slices.EqualFunc(all[:len(wanted)], wanted, lex.Token.Is)
}
