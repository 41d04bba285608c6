package query

import "slices"

const scopeSchema = "scope"

// Scope is all that a statement can name, in the place of topics and tables.
// A door uses one to imitate another database's catalog.
type Scope struct {
	// Definitions are the door's own CREATE VIEW and CREATE MACRO statements.
	Definitions []string
	// Names are those of the views, in lower case.
	Names []string
}

// within confines the session to the statement's scope, and returns its query.
func (p *plan) within(sql string) (string, error) {
	stmt, err := parse(p.session, sql)
	if err != nil {
		return "", err
	}
	used, err := inspect(stmt.root)
	if err != nil {
		return "", err
	}
	for _, ref := range used.references {
		if name := ref.table.text("table_name"); ref.table.text("schema_name") != "" || !slices.Contains(p.Scope.Names, fold(name)) {
			return "", refuse(ErrUnknownTable, "the catalog has no %s, and a query of the catalog cannot also read topics or tables", sqlName(name))
		}
	}
	p.texts = []string{fold(sql)}
	return stmt.explain + stmt.sql, p.session.Confine(scopeSchema, nil, append(p.authorMacros(), p.Scope.Definitions...)...)
}
