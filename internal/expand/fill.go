package expand

import "github.com/penstock-io/penstock/internal/expand/column"

// fillInferred fills the inferred columns from the parsed message and finds the
// fields that have no column. It reports whether the schema is settled for them.
func (e *expander) fillInferred(row int) bool {
	for at := int32(1); at < int32(len(e.tape)); {
		f, next := &e.tape[at], at+1
		switch n := f.node; {
		case f.superseded || f.token == tokenNull:
			next = f.after
		case n != nil && f.token == tokenObject:
			n.appendStruct(row)
		case !e.needsAll && (n == nil || n.vector == nil):
			next = f.after
		case n != nil && n.hasColumn():
			if !e.fill(n, row, f.token, e.raw(f)) {
				return false
			}
		case f.longName || e.wantsColumns(at):
			if e.mayHaveColumn(f) {
				return false
			}
			e.leftovers.strays = append(e.leftovers.strays, at)
			next = f.after
		}
		at = next
	}
	return true
}

// fill puts a value in its column, and reports whether the column's shape is settled for it.
func (e *expander) fill(n *node, row int, t token, raw []byte) bool {
	if n.vector != nil {
		n.vector.PadTo(row)
	}
	var found traits
	switch {
	case n.shape.List:
		found = e.filler.storeList(n.vector, n.shape.Kind, t, raw)
	case t == tokenEmptyArray && n.shape.Kind != column.JSON:
		// It was no misfit before the column existed, so it cannot become one.
		return true
	default:
		found = e.filler.store(n.vector, n.shape.Kind, t, raw)
	}
	if !found.only(takes[n.shape.Kind]) {
		e.leftovers.misfits = append(e.leftovers.misfits, misfitValue{name: n.name, raw: raw})
	}
	return n.shape.after(found) == n.shape
}

// wantsColumns reports whether the field at, or one inside it, would make a column.
func (e *expander) wantsColumns(at int32) bool {
	for _, f := range e.live(at, e.tape[at].after) {
		if f.wantsColumn() {
			return true
		}
	}
	return false
}

// mayHaveColumn reports whether the limits allow a new column at or inside f.
func (e *expander) mayHaveColumn(f *field) bool {
	return e.plan.infers && !f.longName && (f.node != nil || e.tape[f.parent].node.takesKeys())
}
