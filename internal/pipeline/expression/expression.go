// Package expression evaluates expr-lang expressions over a record. A name is a
// field, and nil if there is none; _key and _value are the record's key and bytes.
// Only the fields that an expression names are converted for it.
package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// Program is a compiled expression. It may be shared.
type Program struct {
	code   *vm.Program
	fields []string
}

// Compile compiles an expression.
func Compile(text string) (*Program, error) {
	if text == "" {
		return nil, errors.New("missing; give an expression, as in `status >= 500`")
	}
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, located(err)
	}
	var used names
	ast.Walk(&tree.Node, &used)
	p, declared := new(Program), types.Map{}
	for _, name := range used.read {
		if slices.Contains(used.called, name) {
			return nil, fmt.Errorf("there is no function %s", name)
		}
		if _, seen := declared[name]; !seen && !slices.Contains(used.variables, name) && name != "$env" {
			p.fields, declared[name] = append(p.fields, name), types.Any // which lets a field be called count, or date
		}
	}
	if p.code, err = expr.Compile(text, expr.Env(declared)); err != nil {
		return nil, located(err)
	}
	return p, nil
}

// names collects those in an expression.
type names struct{ read, called, variables []string }

func (n *names) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.IdentifierNode:
		n.read = append(n.read, node.Value)
	case *ast.VariableDeclaratorNode:
		n.variables = append(n.variables, node.Name)
	case *ast.CallNode:
		if callee, ok := node.Callee.(*ast.IdentifierNode); ok {
			n.called = append(n.called, callee.Value)
		}
	case *ast.MemberNode:
		if name, ok := node.Property.(*ast.StringNode); ok && node.Node.String() == "$env" {
			n.read = append(n.read, name.Value)
		}
	}
}

// located puts an error on one line.
func located(err error) error {
	if at, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Errorf("%s, at character %d", at.Message, at.Column+1)
	}
	return err
}

// Evaluator runs programs for one goroutine. The zero value is ready.
type Evaluator struct {
	machine vm.VM
	values  map[string]any
}

// Evaluate returns a program's value for a record.
func (e *Evaluator) Evaluate(p *Program, b *record.Batch, r *record.Record) (record.Value, error) {
	if e.values == nil {
		e.values = map[string]any{}
	}
	for _, name := range p.fields {
		e.values[name] = lookUp(r, name)
	}
	result, err := e.machine.Run(p.code, e.values)
	if err == nil {
		return valueOf(b, result)
	}
	for _, name := range p.fields {
		switch e.values[name].(type) {
		case nil:
			return record.Value{}, fmt.Errorf("%w; %s is missing or null, so give it a default, as in (%[2]s ?? 0) or (%[2]s?.member ?? \"\")", located(err), name)
		case json.Number:
			return record.Value{}, fmt.Errorf("%w; %s is too large for a signed 64-bit integer, so use string(%[2]s), or float(string(%[2]s))", located(err), name)
		}
	}
	return record.Value{}, located(err)
}
