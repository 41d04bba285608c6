package query

import (
	"cmp"
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query/dml"
)

// Description is what a statement takes and returns.
type Description struct {
	Verb dml.Verb
	// Parameters has the SQL type of each. It is VARCHAR where nothing implies another.
	Parameters []string
	// Columns and Arrow are nil unless the verb is dml.Select.
	Columns []duck.Column
	Arrow   *arrow.Schema
}

// Describe checks a statement as Run would, and neither runs it nor reads a table's files.
// Its arguments, as far as there are any, give their parameters' types.
func (e *Engine) Describe(ctx context.Context, s Statement) (*Description, error) {
	d := &Description{Verb: dml.VerbOf(s.SQL)}
	r, err := e.begin(ctx, s, func(p *plan) error {
		p.describing = true
		return p.describe(d)
	})
	if err != nil {
		return nil, err
	}
	r.Close()
	return d, nil
}

// ResultSchema returns the schema that Run would give a query's rows. Describe's may differ where an
// argument is NULL, since it takes that for one that is yet to be given.
func (e *Engine) ResultSchema(ctx context.Context, s Statement) (*arrow.Schema, error) {
	var outline duck.Outline
	r, err := e.begin(ctx, s, func(p *plan) error {
		p.describing = true
		sql, err := p.prepareFilled()
		if err == nil {
			outline, err = p.session.Describe(sql)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Close()
	return outline.Arrow, nil
}

// unboundPrefix names a parameter for DuckDB, which wants numbered ones to leave no gaps.
const unboundPrefix = "p"

func (p *plan) describe(d *Description) error {
	args, err := declare(p.SQL, p.Args)
	if err != nil {
		return err
	}
	if inferLists(p.SQL, args); d.Verb == dml.Insert {
		p.inferFromTarget(args)
	}
	sql, err := p.prepare(replaceParameters(p.SQL, func(name string) string {
		switch v, _ := argument(args, name); {
		case !v.Null:
			return v.literal()
		case v.Type == "":
			return "$" + unboundPrefix + name
		default:
			return "CAST($" + unboundPrefix + name + " AS " + v.Type + ")"
		}
	}))
	if err != nil {
		return err
	}
	outline, err := p.session.Describe(sql)
	if err != nil {
		return err
	}
	casts := numberCasts(p.SQL)
	for i := range args {
		name := unboundPrefix + cmp.Or(args[i].Name, strconv.Itoa(i+1))
		args[i].Name, args[i].Type = name, cmp.Or(args[i].Type, outline.Parameters[name], casts[strconv.Itoa(i+1)], "VARCHAR")
		d.Parameters = append(d.Parameters, args[i].Type)
	}
	if d.Verb != dml.Select {
		return nil
	}
	if outline.Columns == nil {
		if sql, err = substitute(sql, args); err == nil {
			outline, err = p.session.Describe(sql)
		}
	}
	d.Columns, d.Arrow = outline.Columns, outline.Arrow
	return err
}

// ArrowSchemas returns the schema that a result would have with each list of columns.
func (e *Engine) ArrowSchemas(ctx context.Context, lists ...[]duck.Column) (schemas []*arrow.Schema, _ error) {
	r, err := e.begin(ctx, Statement{}, func(p *plan) error {
		err := p.session.Confine(tablesSchema, nil)
		for _, columns := range lists {
			outline := duck.Outline{Arrow: arrow.NewSchema(nil, nil)}
			if err == nil && len(columns) > 0 {
				outline, err = p.session.Describe(duck.EmptyQuery(columns))
			}
			schemas = append(schemas, outline.Arrow)
		}
		return err
	})
	if err == nil {
		r.Close()
	}
	return schemas, err
}
