// Package dml finds the SELECT in each statement that is not one: the rows that an
// UPDATE, a DELETE or a MERGE changes, those that an INSERT adds, and a view's body.
//
// DuckDB gives no syntax tree for these statements, so they are cut into clauses
// here. Nothing rests on that being right for safety: only the SELECT runs, and
// its caller checks it as it would any other.
package dml

import (
	"errors"
	"fmt"
	"slices"
)

// Statement is a change to one table.
type Statement struct {
	// Schema, which may be empty, and Table name it as it was written.
	Schema, Table string

	with, alias string
	branches    []branch
}

// join is how a branch pairs the table's rows with those of the source.
type join int

const (
	listed     join = iota // as in a FROM clause, if there is a source
	matched                // each pair for which the condition holds
	onlySource             // the source's rows that have no pair
	onlyTarget             // the table's rows that have none
)

// branch is one thing that a statement does, and the rows that it does it to.
type branch struct {
	join       join
	source, on string
	where      []string
	deletes    bool
	values     []assignment
}

type assignment struct{ column, value string }

var changeVerbs = []Verb{Update, Delete, Merge}

// Parse returns nil if sql is none of the three.
func Parse(sql string) (*Statement, error) {
	if !slices.Contains(changeVerbs, VerbOf(sql)) {
		return nil, nil
	}
	with, body, err := open(sql)
	if err != nil {
		return nil, err
	}
	s := &Statement{with: with}
	switch {
	case body.take("UPDATE"):
		return s, s.update(body)
	case body.take("DELETE", "FROM"):
		return s, s.delete(body)
	case body.take("MERGE", "INTO"):
		return s, s.merge(body)
	default:
		return nil, errors.New("a change begins with UPDATE, DELETE FROM or MERGE INTO")
	}
}

// open returns the common table expressions of one statement, and the rest of it.
func open(sql string) (with string, body phrase, _ error) {
	p := tokenize(sql)
	if p.unbalanced {
		return "", p, errors.New("a bracket, a CASE or a comment is not closed, or was never opened")
	}
	with, body = p.with(), p.until(";", "RETURNING")
	if p.take("RETURNING") {
		return "", p, errors.New("RETURNING is not supported; the result is the count of changed rows")
	}
	if p.take(";"); !p.empty() {
		return "", p, errors.New("only one statement is allowed")
	}
	return with, body, nil
}

// with removes any common table expressions. They end at a bracket that neither AS, USING nor a comma follows.
func (p *phrase) with() string {
	for i := 1; p.is(0, "WITH") && i < len(p.tokens); i++ {
		if p.tokens[i-1].text[0] == '(' && !p.is(i, "AS", "USING", ",") {
			front := p.part(0, i)
			p.tokens = p.tokens[i:]
			return front.String()
		}
	}
	return ""
}

func expected(what string, at phrase) error {
	if at.empty() {
		return fmt.Errorf("expected %s", what)
	}
	return fmt.Errorf("expected %s at %.40q", what, at.String())
}

func (s *Statement) target(p phrase) error {
	var named bool
	whole := p
	s.Schema, s.Table, named = p.qualifiedName()
	if s.alias = s.Table; named && (p.take("AS") || !p.empty()) {
		s.alias, named = p.name()
	}
	if !named || !p.empty() {
		return expected("a table's name, in quotes if it has dots or dashes,", whole)
	}
	return nil
}

func (s *Statement) update(p phrase) (err error) {
	if err := s.target(p.until("SET")); err != nil {
		return err
	}
	var b branch
	if b.values, err = assignments(p.until("FROM", "WHERE")); err != nil {
		return err
	}
	return s.finish(b, p, "FROM")
}

func (s *Statement) delete(p phrase) error {
	if err := s.target(p.until("USING", "WHERE")); err != nil {
		return err
	}
	return s.finish(branch{deletes: true}, p, "USING")
}

// finish reads the source, which a keyword begins, and the WHERE clause.
func (s *Statement) finish(b branch, p phrase, keyword string) error {
	if p.take(keyword) {
		if b.source = p.until("WHERE").String(); b.source == "" {
			return expected("a table after "+keyword, p)
		}
	}
	if p.take("WHERE") {
		b.where = []string{"(" + p.String() + ")"}
	}
	s.branches = []branch{b}
	return nil
}

func assignments(p phrase) (all []assignment, _ error) {
	if !p.take("SET") {
		return nil, expected("SET column = value", p)
	}
	for _, item := range p.split() {
		left := item.until("=")
		if !item.take("=") || item.empty() {
			return nil, expected("column = value", left)
		}
		names, values := []phrase{left}, []phrase{item}
		if list, several := left.inside(); several {
			row, _ := item.inside()
			names, values = list.split(), row.split()
		}
		some, err := pair(names, values)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func pair(names, values []phrase) (all []assignment, _ error) {
	if len(names) != len(values) {
		return nil, fmt.Errorf("the numbers of columns and values differ: %d and %d", len(names), len(values))
	}
	for i, each := range names {
		name, named := each.name()
		if !named || !each.empty() {
			return nil, expected("the bare name of a whole column", names[i])
		}
		value := values[i].String()
		if values[i].take("DEFAULT") && values[i].empty() {
			value = "NULL"
		}
		all = append(all, assignment{name, value})
	}
	return all, nil
}

func (s *Statement) merge(p phrase) error {
	if err := s.target(p.until("USING")); err != nil {
		return err
	}
	p.take("USING")
	joined := p.until("WHEN")
	last := len(joined.tokens) - 1
	for last > 0 && !joined.is(last, "ON", "USING") {
		last--
	}
	if last <= 0 || p.empty() {
		return expected("USING source ON condition WHEN ...", joined)
	}
	source, on := joined.part(0, last), joined.part(last, len(joined.tokens))
	// A row takes the first clause that applies to it.
	passed := map[join][]string{}
	for p.take("WHEN") {
		b, clause := branch{source: source.String(), on: on.String()}, p.until("WHEN")
		condition, err := b.when(clause.until("THEN"))
		if err != nil {
			return err
		}
		b.where = append([]string{condition}, passed[b.join]...)
		passed[b.join] = append(passed[b.join], condition+" IS NOT TRUE")
		if clause.take("THEN", "DO", "NOTHING") && clause.empty() {
			b.where, b.deletes = []string{"false"}, true
			b.join = matched
		} else if err := b.then(clause); err != nil {
			return err
		}
		s.branches = append(s.branches, b)
	}
	return nil
}

func (b *branch) when(p phrase) (condition string, _ error) {
	switch {
	case p.take("MATCHED"):
		b.join = matched
	case p.take("NOT", "MATCHED", "BY", "SOURCE"):
		b.join = onlyTarget
	case p.take("NOT", "MATCHED", "BY", "TARGET"), p.take("NOT", "MATCHED"):
		b.join = onlySource
	default:
		return "", expected("MATCHED or NOT MATCHED", p)
	}
	if p.empty() {
		return "true", nil
	}
	if !p.take("AND") {
		return "", expected("AND or THEN", p)
	}
	return "(" + p.String() + ")", nil
}

func (b *branch) then(p phrase) (err error) {
	switch {
	case b.join == onlySource:
		return b.insert(p)
	case p.take("THEN", "UPDATE"):
		b.values, err = assignments(p)
		return err
	case p.take("THEN", "DELETE") && p.empty():
		b.deletes = true
		return nil
	default:
		return expected("THEN UPDATE SET ..., THEN DELETE or THEN DO NOTHING", p)
	}
}

func (b *branch) insert(p phrase) (err error) {
	whole, begun := p, p.take("THEN", "INSERT")
	names, listsNames := p.until("VALUES").inside()
	p.take("VALUES")
	values, listsValues := p.inside()
	if !begun || !listsNames || !listsValues {
		return expected("THEN INSERT (columns) VALUES (values) or THEN DO NOTHING", whole)
	}
	b.values, err = pair(names.split(), values.split())
	return err
}
