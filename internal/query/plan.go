package query

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/query/dml"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/table/filter"
)

// plan readies a session for one statement.
type plan struct {
	engine  *Engine
	ctx     context.Context
	session *duck.Session
	Statement
	describing bool // so that no rows are needed, and nothing is to be changed

	names    *directory
	placed   placement
	inputs   map[relation]*input
	changing relation // the table that the statement changes, if any
	changed  int64
	lists    bool     // whether the statement asks which tables there are
	texts    []string // of the statement and its views

	expanding []string    // the views whose queries are being checked, outermost first
	saved     []duck.View // those that have been, each after any that it names

	views    []duck.View
	rows     *duck.Rows
	snapshot *table.Snapshot // nil if the statement reads no table or topic
}

func (p *plan) release() {
	if p.snapshot != nil {
		p.snapshot.Close()
	}
}

// input is a relation that a statement reads.
type input struct {
	viewSchema string
	mentions   []mention
}

// mention is a reference and the statement that it is in.
type mention struct {
	stmt *statement
	reference
}

// placement gives each relation the schema of its view. DuckDB ignores case, so
// the second of two names that differ only in case needs a schema of its own.
type placement map[relation]int

func (p placement) place(r relation) string {
	key := relation{r.schema, fold(r.name)}
	if p[key]++; p[key] > 1 {
		return fmt.Sprintf("%s_%d", r.schema, p[key])
	}
	return r.schema
}

// run starts the statement's rows.
func (p *plan) run() error {
	sql, err := p.prepareFilled()
	if err == nil {
		p.rows, err = p.session.Query(sql)
	}
	return err
}

// prepareFilled is prepare for the statement with its arguments in it.
func (p *plan) prepareFilled() (string, error) {
	sql, err := substitute(p.SQL, p.Args)
	if err != nil {
		return "", err
	}
	return p.prepare(sql)
}

// prepare confines the session, and returns the query whose rows answer sql. Unless it is
// describing, it carries out any other statement. The caller releases the plan even after an error.
func (p *plan) prepare(sql string) (_ string, err error) {
	if p.Scope != nil {
		return p.within(sql)
	}
	p.placed, p.inputs = placement{}, map[relation]*input{}
	if p.names, err = p.engine.directory(p.ctx); err != nil {
		return "", err
	}
	switch dml.VerbOf(sql) {
	case dml.Select:
		return p.read(sql)
	case dml.Insert:
		return p.insert(sql)
	case dml.CreateView, dml.DropView:
		return p.changeView(sql)
	default:
		return p.change(sql)
	}
}

// read is prepare for a query.
func (p *plan) read(sql string) (string, error) {
	stmt, lists, err := p.check(sql)
	if err != nil {
		return "", err
	}
	if from := stmt.root.child("from_table"); from.kind() == "SHOW_REF" && from.text("table_name") == showTables {
		stmt.sql, lists = p.names.listing(), false
	}
	p.lists = p.lists || lists
	return stmt.explain + stmt.sql, p.confine()
}

// report notes how many rows a statement has changed or appended, and returns the query that says so.
func (p *plan) report(rows int64) string {
	p.changed = rows
	return Report(rows)
}

// Report returns the query whose one row is the result of a statement that is not a query.
func Report(rows int64) string { return fmt.Sprintf("SELECT %d::BIGINT AS changed", rows) }

// check returns a query if it is allowed, having noted what it reads.
func (p *plan) check(sql string) (_ *statement, lists bool, _ error) {
	stmt, err := parse(p.session, sql)
	if err != nil {
		return nil, false, err
	}
	used, err := inspect(stmt.root)
	if err != nil {
		return nil, false, err
	}
	p.texts = append(p.texts, fold(sql))
	return stmt, used.lists, p.bind(stmt, used.references)
}

// bind resolves a statement's references. It rewrites the statement only if a
// view has had to go in another schema.
func (p *plan) bind(stmt *statement, references []reference) (err error) {
	moved := false
	for _, ref := range references {
		r, err := p.resolve(ref.table.text("schema_name"), ref.table.text("table_name"))
		if err != nil {
			return err
		}
		in := p.inputs[r]
		if v := p.names.viewOf(r); v != nil && slices.ContainsFunc(p.expanding, func(name string) bool { return fold(name) == fold(v.Name) }) {
			return refuse(ErrInvalid, "view %s would read itself", sqlName(v.Name))
		}
		if in == nil {
			if in, err = p.addInput(r); err != nil {
				return err
			}
		}
		if in.mentions = append(in.mentions, mention{stmt, ref}); in.viewSchema != r.schema {
			ref.table["schema_name"], moved = in.viewSchema, true
		}
	}
	if moved {
		stmt.sql, err = unparse(p.session, stmt.root)
	}
	return err
}

func (p *plan) addInput(r relation) (*input, error) {
	in := &input{viewSchema: p.placed.place(r)}
	p.inputs[r] = in
	if v := p.names.viewOf(r); v != nil {
		return in, p.expand(v, in)
	}
	return in, nil
}

// confine gives the session a view of each input, and if the statement lists them an outline of all else.
func (p *plan) confine() (err error) {
	if p.views, err = p.capture(); err == nil && p.lists {
		var outlines []duck.View
		outlines, err = p.outlines()
		p.views = append(p.views, outlines...)
	}
	if err != nil {
		return err
	}
	return p.session.Confine(tablesSchema, slices.Concat(p.views, p.saved), p.authorMacros()...)
}

// capture returns a view of each table and topic among the inputs, all as of one moment.
func (p *plan) capture() (all []duck.View, err error) {
	inputs := maps.Clone(p.inputs)
	maps.DeleteFunc(inputs, func(r relation, _ *input) bool { return p.names.viewOf(r) != nil })
	if len(inputs) == 0 {
		return nil, nil
	}
	var requests []table.Request
	windows, views := map[relation][]window{}, map[relation]duck.View{}
	for r, in := range inputs {
		if r.schema == tablesSchema {
			requests = append(requests, table.Request{Name: r.name, Filter: p.filter(in), FilesOnly: r == p.changing})
			continue
		}
		windows[r] = nil
		for _, m := range in.mentions {
			if !p.describing {
				windows[r] = append(windows[r], prune(p.session, m.stmt, m.reference)...)
			}
		}
	}
	p.snapshot, err = p.engine.config.Tables.Snapshot(p.ctx, requests, func(reader catalog.Reader) (err error) {
		for r := range windows {
			if views[r], err = p.engine.topicView(p.ctx, reader, p.names.topics[r.name], windows[r]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for name, source := range p.snapshot.Sources {
		// What was authorized is the table of one topic, and not any that takes its name.
		if source.Topic == p.names.tables[name].ID {
			views[relation{tablesSchema, name}] = source.View
		}
	}
	for r, in := range inputs {
		view, ok := views[r]
		if !ok {
			return nil, refuse(ErrUnknownTable, "table %s has just been dropped", sqlName(r.name))
		}
		view.Schema, view.Name = in.viewSchema, r.name
		all = append(all, view)
	}
	return all, nil
}

// filter wants the files of a table that any mention of it needs.
func (p *plan) filter(in *input) func([]column.Column) filter.Filter {
	return func(columns []column.Column) filter.Filter {
		if p.describing {
			return filter.Or()
		}
		each := make([]filter.Filter, len(in.mentions))
		for i, m := range in.mentions {
			each[i] = filterFiles(p.session, m, columns)
		}
		return filter.Or(each...)
	}
}
