package query

import (
	"context"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/table/raw"
)

// Schemas are the two that relations are in.
var Schemas = []string{tablesSchema, topicsSchema}

// Relation is a table, a view or a topic.
type Relation struct {
	Schema, Name string
	Columns      []duck.Column
	// View is the query of a saved view, and otherwise empty.
	View string
}

// Relations lists all that the identity in ctx may read. A table whose tail needs new columns is written out first.
func (e *Engine) Relations(ctx context.Context) ([]Relation, error) {
	d, err := e.directory(ctx)
	if err != nil {
		return nil, err
	}
	for name := range d.tables {
		e.config.Tables.Settle(ctx, name)
	}
	return e.relations(ctx, d)
}

func (e *Engine) relations(ctx context.Context, d *directory) (all []Relation, _ error) {
	var tables []table.Info
	err := e.config.Catalog.View(ctx, func(reader catalog.Reader) (err error) {
		tables, err = table.List(ctx, reader)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, info := range tables {
		if source := d.tables[info.Name]; source == nil || source.Name != info.Topic {
			continue
		}
		r := Relation{Schema: tablesSchema, Name: info.Name}
		for _, column := range info.Schema.Columns() {
			r.Columns = append(r.Columns, duck.Column{Name: column.Name, Type: column.Type.String()})
		}
		all = append(all, r)
	}
	var topicColumns []duck.Column
	for _, field := range raw.Columns.Fields() {
		topicColumns = append(topicColumns, duck.Column{Name: field.Name, Type: messageParts[field.Name]})
	}
	for _, r := range d.all {
		if v := d.viewOf(r); v != nil {
			all = append(all, Relation{r.schema, r.name, v.Columns, v.Query})
		} else if r.schema == topicsSchema {
			all = append(all, Relation{Schema: r.schema, Name: r.name, Columns: topicColumns})
		}
	}
	return all, nil
}

// outlines returns a view with columns and no rows for each relation whose name is still free.
func (p *plan) outlines() (views []duck.View, _ error) {
	all, err := p.engine.relations(p.ctx, p.names)
	for _, r := range all {
		if p.placed.place(relation{r.Schema, r.Name}) == r.Schema {
			views = append(views, duck.View{Schema: r.Schema, Name: r.Name, Outline: r.Columns})
		}
	}
	return views, err
}
