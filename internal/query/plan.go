package query

import (
	"context"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/table"
)

// plan is a checked statement and the views that it needs.
type plan struct {
	sql      string
	views    []duck.View
	snapshot *table.Snapshot // nil if the statement reads no table or topic
}

func (p *plan) release() {
	if p.snapshot != nil {
		p.snapshot.Close()
	}
}

// input is a table or a topic that a statement reads.
type input struct {
	relation
	viewSchema string
	windows    []window // of a topic: one for each mention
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

// plan fills in p, which the caller releases even after an error.
func (e *Engine) plan(ctx context.Context, session *duck.Session, sql string, p *plan) error {
	stmt, err := parse(session, sql)
	if err != nil {
		return err
	}
	used, err := inspect(stmt.root)
	if err != nil {
		return err
	}
	dir, err := e.directory(ctx)
	if err != nil {
		return err
	}
	if from := stmt.root.child("from_table"); from.kind() == "SHOW_REF" && from.text("table_name") == showTables {
		p.sql = stmt.explain + dir.listing()
		return nil
	}
	placed := placement{}
	inputs, err := bind(session, stmt, used.references, dir, placed)
	if err != nil {
		return err
	}
	p.sql = stmt.explain + stmt.sql
	if used.lists {
		if p.views, err = e.outlines(ctx, dir, placed); err != nil {
			return err
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	return e.capture(ctx, inputs, dir, p)
}

// bind resolves a statement's references. It rewrites the statement only if a
// view has had to go in another schema.
func bind(session *duck.Session, stmt *statement, references []reference, dir *directory, placed placement) (map[relation]*input, error) {
	inputs, moved := map[relation]*input{}, false
	for _, ref := range references {
		r, err := dir.resolve(ref.table.text("schema_name"), ref.table.text("table_name"))
		if err != nil {
			return nil, err
		}
		in := inputs[r]
		if in == nil {
			in = &input{relation: r, viewSchema: placed.place(r)}
			inputs[r] = in
		}
		if r.schema == topicsSchema {
			in.windows = append(in.windows, prune(session, stmt, ref)...)
		}
		if in.viewSchema != r.schema {
			ref.table["schema_name"], moved = in.viewSchema, true
		}
	}
	var err error
	if moved {
		stmt.sql, err = unparse(session, stmt.root)
	}
	return inputs, err
}

// capture adds a view of each input to p, all as of one moment.
func (e *Engine) capture(ctx context.Context, inputs map[relation]*input, dir *directory, p *plan) error {
	var tableNames []string
	for r := range inputs {
		if r.schema == tablesSchema {
			tableNames = append(tableNames, r.name)
		}
	}
	views := map[relation]duck.View{}
	var err error
	p.snapshot, err = e.config.Tables.Snapshot(ctx, tableNames, func(reader catalog.Reader) (err error) {
		for r, in := range inputs {
			if r.schema != topicsSchema {
				continue
			}
			if views[r], err = e.topicView(ctx, reader, dir.topics[r.name], in.windows); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for name, source := range p.snapshot.Sources {
		views[relation{tablesSchema, name}] = tableView(source)
	}
	for r, in := range inputs {
		view, ok := views[r]
		if !ok {
			return refuse(ErrUnknownTable, "table %s has just been dropped", sqlName(r.name))
		}
		view.Schema, view.Name = in.viewSchema, r.name
		p.views = append(p.views, view)
	}
	return nil
}

func tableView(source *table.Source) duck.View {
	view := duck.View{Columns: source.Schema}
	for _, group := range source.Files {
		view.Files = append(view.Files, duck.FileGroup{Paths: group.Paths, Columns: group.Columns})
	}
	for _, part := range source.Tail {
		view.Parts = append(view.Parts, part)
	}
	return view
}
