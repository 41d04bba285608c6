package stage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/pipeline/expression"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

func expressionOf(v spec.Value) *expression.Program {
	program, err := expression.Compile(v.Text(""))
	v.Check(err)
	return program
}

// addExpression adds a stage that does something with an expression's value.
func (p *Plan) addExpression(v spec.Value, use func(*record.Batch, *record.Record, record.Value) error) {
	program := expressionOf(v)
	p.add(func() action {
		var e expression.Evaluator
		return func(b *record.Batch, r *record.Record) error {
			value, err := e.Evaluate(program, b, r)
			if err != nil {
				return err
			}
			return use(b, r, value)
		}
	})
}

func (p *Plan) filter(v spec.Value) {
	text := v.Text("")
	p.addExpression(v, func(_ *record.Batch, r *record.Record, value record.Value) error {
		if value.Kind() != record.KindBool && value.Kind() != record.KindNull {
			return fmt.Errorf("%s is neither true nor false", text)
		}
		r.Dropped = !value.Bool()
		return nil
	})
}

func (p *Plan) key(v spec.Value) {
	p.addExpression(v, func(b *record.Batch, r *record.Record, value record.Value) error {
		if r.Key = nil; value.Kind() != record.KindNull {
			r.Key = b.Spelling(value)
		}
		return nil
	})
}

func (p *Plan) compute(v spec.Value) {
	var names []string
	var programs []*expression.Program
	for name, value := range v.Section().All() {
		names, programs = append(names, name), append(programs, expressionOf(value))
	}
	if len(names) == 0 {
		v.Failf("give fields and their expressions, as in `total: price * count`")
	}
	p.add(func() action {
		var e expression.Evaluator
		return func(b *record.Batch, r *record.Record) error {
			if !r.Parsed && r.Value == nil { // a tombstone stays one
				return nil
			}
			for i, program := range programs {
				value, err := e.Evaluate(program, b, r)
				if err != nil {
					return fmt.Errorf("%s: %w", names[i], err)
				}
				r.Set(names[i], value)
			}
			return nil
		}
	})
}

func (p *Plan) keep(v spec.Value)   { p.selectFields(v, true) }
func (p *Plan) remove(v spec.Value) { p.selectFields(v, false) }

func (p *Plan) selectFields(v spec.Value, keep bool) {
	names := v.Texts()
	if len(names) == 0 {
		v.Failf("give a list of fields")
	}
	p.addShared(func(_ *record.Batch, r *record.Record) error {
		if !r.Parsed && r.Value != nil {
			return errNoFields
		}
		r.Fields = slices.DeleteFunc(r.Fields, func(f record.Field) bool { return slices.Contains(names, f.Name) != keep })
		return nil
	})
}

var errNoFields = errors.New("it has no fields, since no stage before this one has parsed it")
