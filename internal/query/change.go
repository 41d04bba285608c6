package query

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query/dml"
	"github.com/penstock-io/penstock/internal/table"
)

// change carries out an UPDATE, a DELETE or a MERGE, and returns the query that reports it.
// DuckDB only ever runs a SELECT, which passes the same checks as any other.
func (p *plan) change(sql string) (string, error) {
	s, err := dml.Parse(sql)
	if err != nil {
		return "", refuse(ErrInvalid, "Parser Error: %v", err)
	}
	target, err := p.changeTarget(s)
	if err != nil {
		return "", err
	}
	name := tablesSchema + "." + duck.QuoteName(target.name)
	if _, _, err := p.check(s.Outline(name)); err != nil {
		return "", err
	}
	if p.describing {
		if err := p.confine(); err != nil {
			return "", err
		}
		return p.changedRows(s, name, target)
	}
	change, err := p.engine.config.Tables.BeginChange(p.ctx, target.name)
	if err != nil {
		return "", err
	}
	defer change.Close()
	p.changing = target
	if err := p.confine(); err != nil {
		return "", err
	}
	count, err := p.apply(change, s, name)
	if errors.Is(err, table.ErrChangedTwice) {
		err = refuse(ErrInvalid, "%v", err)
	}
	if p.release(); err == nil {
		err = change.Commit(p.ctx)
	}
	if err == nil {
		p.recordChange(target.name, count)
	}
	return p.report(count), err
}

func (p *plan) changeTarget(s *dml.Statement) (relation, error) {
	switch fold(s.Schema) {
	case "", tablesSchema:
	case topicsSchema:
		return relation{}, refuse(ErrNotAllowed, "a topic's messages cannot be changed; a table of it can be")
	default:
		return relation{}, misnamed(s.Schema, s.Table)
	}
	target, err := p.resolve(tablesSchema, s.Table)
	if err != nil {
		return target, err
	}
	if p.names.viewOf(target) != nil {
		return target, refuse(ErrNotAllowed, "%s is a view; change the table that it reads", sqlName(target.name))
	}
	return target, p.engine.require(p.ctx, acl.Alter, p.names.topicOf(target))
}

// changedRows returns the SELECT of the rows that a statement changes, as they will be.
func (p *plan) changedRows(s *dml.Statement, name string, target relation) (string, error) {
	sql, err := s.Select(name, p.snapshot.Sources[target.name])
	if err != nil {
		return "", refuse(ErrInvalid, "%v", err)
	}
	stmt, _, err := p.check(sql)
	if err != nil {
		return "", err
	}
	return stmt.sql, nil
}

func (p *plan) apply(change *table.Change, s *dml.Statement, name string) (count int64, _ error) {
	source := p.snapshot.Sources[p.changing.name]
	sql, err := p.changedRows(s, name, p.changing)
	if err != nil {
		return 0, err
	}
	rows, err := p.session.Query(sql)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	fields := append(source.View.Columns.Fields(), arrow.Field{Name: "", Type: arrow.FixedWidthTypes.Boolean})
	return change.Apply(p.ctx, source, rows.Batches(arrow.NewSchema(fields, nil)))
}
