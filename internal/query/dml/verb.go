package dml

import (
	"slices"

	"github.com/penstock-io/penstock/internal/query/lex"
)

// Verb is what a statement does, as PostgreSQL reports it.
type Verb string

// The verbs. Select stands for all else too, which is for DuckDB's parser to judge.
const (
	Select     Verb = "SELECT"
	Insert     Verb = "INSERT"
	Update     Verb = "UPDATE"
	Delete     Verb = "DELETE"
	Merge      Verb = "MERGE"
	CreateView Verb = "CREATE VIEW"
	DropView   Verb = "DROP VIEW"
)

// VerbOf returns what a statement does.
func VerbOf(sql string) Verb {
	for first := range lex.Tokens(sql) {
		if !slices.ContainsFunc([]string{"WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP"}, first.Is) {
			return Select // without reading the rest
		}
		break
	}
	p := tokenize(sql)
	p.with()
	for _, verb := range []Verb{Insert, Update, Delete, Merge} {
		if p.is(0, string(verb)) {
			return verb
		}
	}
	switch {
	case p.take("CREATE", "VIEW"), p.take("CREATE", "OR", "REPLACE", "VIEW"):
		return CreateView
	case p.take("DROP", "VIEW"):
		return DropView
	}
	return Select
}
