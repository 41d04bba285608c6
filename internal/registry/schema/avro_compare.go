package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// promotions has what each type can be read as, besides itself.
var promotions = map[string][]string{
	"int": {"long", "float", "double"}, "long": {"float", "double"}, "float": {"double"},
	"string": {"bytes"}, "bytes": {"string"}, "record": {"error"}, "error": {"record"},
}

// avroComparison applies the specification's rules of resolution. As in
// Confluent's registry, logical types play no part, so a decimal may be widened.
type avroComparison struct {
	memo[*avro.SchemaNode]
	reader, writer *Avro
}

func (a *Avro) problems(writer Schema) []string {
	c := avroComparison{reader: a, writer: writer.(*Avro)}
	return c.report(c.compare(a.Root, c.writer.Root))
}

func (c *avroComparison) compare(r, w *avro.SchemaNode) *mismatch {
	return c.once(c.reader.Define(r), c.writer.Define(w), c.types)
}

func (c *avroComparison) types(r, w *avro.SchemaNode) *mismatch {
	switch {
	case w.Type == "union":
		for i := range w.Branches {
			if found := c.compare(r, &w.Branches[i]); found != nil {
				return found
			}
		}
	case r.Type == "union":
		return c.branches(r, w)
	case !c.resolves(r, w):
		return mismatchf("the reader has %s and the writer has %s", describe(r), describe(w))
	case r.Type == "array":
		return c.compare(r.Items, w.Items).under("items")
	case r.Type == "map":
		return c.compare(r.Values, w.Values).under("values")
	case r.Type == "fixed" && r.Size != w.Size:
		return mismatchf("%s has %d bytes to the reader and %d to the writer", describe(r), r.Size, w.Size)
	case r.Type == "enum" && !r.HasEnumDefault:
		c.steps += weight(r.Symbols...) + weight(w.Symbols...)
		symbols := slices.Sorted(slices.Values(r.Symbols))
		for _, symbol := range w.Symbols {
			if _, ok := slices.BinarySearch(symbols, symbol); !ok {
				return mismatchf("the reader's %s lacks the symbol %.100s, and has no default", describe(r), symbol)
			}
		}
	case r.Type == "record" || r.Type == "error":
		return c.fields(r, w)
	}
	return nil
}

func (c *avroComparison) branches(r, w *avro.SchemaNode) *mismatch {
	found := mismatchf("the reader's union has no branch for %s", describe(w))
	c.steps += len(r.Branches) / 16
	for i := range r.Branches {
		if branch := c.reader.Define(&r.Branches[i]); c.resolves(branch, w) {
			if found = c.compare(branch, w); found == nil {
				break
			}
		}
	}
	return found
}

func (c *avroComparison) fields(r, w *avro.SchemaNode) *mismatch {
	written := make(map[string]*avro.SchemaNode, len(w.Fields))
	for i := range w.Fields {
		c.steps += weight(w.Fields[i].Name)
		written[w.Fields[i].Name] = &w.Fields[i].Type
	}
	for i := range r.Fields {
		f := &r.Fields[i]
		names := append([]string{f.Name}, f.Aliases...)
		c.steps += weight(names...)
		at := slices.IndexFunc(names, func(name string) bool { return written[name] != nil })
		_, hidden := f.Props[hiddenDefault]
		if at < 0 && !f.HasDefault && !hidden {
			return mismatchf("the reader's field has no default, and the writer lacks it").under(f.Name)
		} else if at >= 0 {
			if found := c.compare(&f.Type, written[names[at]]); found != nil {
				return found.under(f.Name)
			}
		}
	}
	return nil
}

// resolves compares the kinds of two types and their names, without namespaces.
func (c *avroComparison) resolves(r, w *avro.SchemaNode) bool {
	if r.Type != w.Type && !slices.Contains(promotions[w.Type], r.Type) {
		return false
	}
	c.steps += weight(r.Aliases...) + (len(r.Name)+len(w.Name))/256
	matches := func(name string) bool { return unqualified(name) == unqualified(w.Name) }
	return !slices.Contains(avroNamed, r.Type) || matches(r.Name) || slices.ContainsFunc(r.Aliases, matches)
}

func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func describe(n *avro.SchemaNode) string {
	return strings.TrimSpace(fmt.Sprint(n.Type, " ", n.Name))
}
