package lex

import (
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestSplit(t *testing.T) {
	for _, tc := range []struct {
		sql  string
		want []string
		rest string
	}{
		{"select 1;; select 2", []string{"select 1"}, " select 2"},
		{`select ';', 'it''s;', "a;b", e'\';';`, []string{`select ';', 'it''s;', "a;b", e'\';'`}, ""},
		{"select $$;$$, $x$ $$; $x$;", []string{"select $$;$$, $x$ $$; $x$"}, ""},
		{"select /* ; /* ; */ ; */ 1; -- done;", []string{"select /* ; /* ; */ ; */ 1"}, ""},
		{"select 'open;", nil, "select 'open;"},
	} {
		got, rest := Split(tc.sql)
		check.Same(t, tc.sql, got, tc.want)
		check.Equal(t, tc.sql, rest, tc.rest)
	}
}
