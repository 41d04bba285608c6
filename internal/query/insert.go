package query

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query/dml"
	"github.com/penstock-io/penstock/internal/topic"
)

// target returns the topic that the author appends to.
func (e *Engine) target(ctx context.Context, schema, name string) (*topic.Topic, error) {
	if fold(schema) != topicsSchema {
		return nil, refuse(ErrNotAllowed, "a table gets its rows from its topic, so insert into topics.NAME; a MERGE can add rows to the table alone")
	}
	if err := e.require(ctx, acl.Write, name); err != nil {
		return nil, err
	}
	found, err := e.config.Topics.Get(ctx, name)
	if errors.Is(err, topic.ErrUnknown) {
		return nil, refuse(ErrUnknownTable, "there is no topic %s; make it with: penstock topic create %s", sqlName(name), name)
	}
	return found, err
}

func (e *Engine) parseInsert(ctx context.Context, sql string) (*dml.Insertion, *topic.Topic, error) {
	in, err := dml.ParseInsert(sql)
	if err != nil {
		return nil, nil, refuse(ErrInvalid, "Parser Error: %v", err)
	}
	to, err := e.target(ctx, in.Schema, in.Table)
	return in, to, err
}

// insert appends a query's rows to a topic, and returns the query that reports it.
func (p *plan) insert(sql string) (string, error) {
	in, to, err := p.engine.parseInsert(p.ctx, sql)
	if err != nil {
		return "", err
	}
	if sql, err = p.read(in.Query); err != nil || p.describing {
		return sql, err
	}
	rows, err := p.session.Query(sql)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns := slices.Clone(rows.Columns())
	if in.Columns != nil && len(in.Columns) != len(columns) {
		return "", refuse(ErrInvalid, "the numbers of columns and values differ: %d and %d", len(in.Columns), len(columns))
	}
	for i, name := range in.Columns {
		columns[i].Name = name
	}
	out, err := p.engine.newSink(p.ctx, to, columns, p.Outbox)
	for err == nil && rows.Next() {
		err = out.add(p.ctx, rows)
	}
	if err != nil {
		return "", err
	} else if err := rows.Err(); err != nil {
		return "", out.explain(err)
	}
	return p.report(out.rows), out.finish(p.ctx)
}

// Append makes a message of each row, as INSERT INTO schema.name would, and returns how many it has appended.
func (e *Engine) Append(ctx context.Context, schema, name string, columns []duck.Column, rows iter.Seq2[[]Value, error]) (int64, error) {
	to, err := e.target(ctx, schema, name)
	if err != nil {
		return 0, err
	}
	out, err := e.newSink(ctx, to, columns, nil)
	if err != nil {
		return 0, err
	}
	for each, err := range rows {
		if err != nil {
			return out.sent, out.explain(err)
		}
		if err := out.add(ctx, values(each)); err != nil {
			return out.sent, err
		}
	}
	err = out.finish(ctx)
	return out.sent, err
}

// insertArguments carries out an INSERT whose values are all arguments that need no
// casting, which is what a driver sends, without the cost of a DuckDB session.
func (e *Engine) insertArguments(ctx context.Context, s Statement) (count int64, done bool, _ error) {
	in, to, err := e.parseInsert(ctx, numbered(s.SQL))
	if err != nil || in.Parameters == nil {
		return 0, false, err
	}
	rows, columns := make([]values, len(in.Parameters)), make([]duck.Column, len(in.Columns))
	for i, names := range in.Parameters {
		if len(names) != len(columns) {
			return 0, false, nil
		}
		for j, name := range names {
			v, found := argument(s.Args, name)
			if !found || !v.isPlain() || i > 0 && v.Type != columns[j].Type {
				return 0, false, nil
			}
			rows[i], columns[j] = append(rows[i], v), duck.Column{Name: in.Columns[j], Type: v.Type}
		}
	}
	out, err := e.newSink(ctx, to, columns, s.Outbox)
	for i := 0; err == nil && i < len(rows); i++ {
		err = out.add(ctx, rows[i])
	}
	if err != nil {
		return 0, true, err
	}
	return out.rows, true, out.finish(ctx)
}

// inferFromTarget gives each parameter that is a column's whole value the type
// that the column has in the topic, or in its table of the same name.
func (p *plan) inferFromTarget(args []Value) {
	in, err := dml.ParseInsert(numbered(p.SQL))
	if err != nil {
		return // planning reports it
	}
	types := maps.Clone(messageParts)
	if source, err := p.engine.config.Tables.TopicOf(p.ctx, in.Table); err == nil && p.engine.mayDescribe(p.ctx, source.Name) {
		info, _ := p.engine.config.Tables.Describe(p.ctx, in.Table) // without it the parameters are text
		for _, c := range info.Schema.Fields {
			types[fold(c.Name)] = c.Type.String()
		}
	}
	for _, names := range in.Parameters {
		for i, name := range names[:min(len(names), len(in.Columns))] {
			if number, err := strconv.Atoi(name); err == nil && args[number-1].Null && args[number-1].Type == "" {
				args[number-1].Type = types[fold(in.Columns[i])]
			}
		}
	}
}
