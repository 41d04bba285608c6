package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/table/data"
)

// Outline returns a SELECT that names all that the statement does, and under the
// same conditions. It is only for finding that out. target is the table's full name in SQL.
func (s *Statement) Outline(target string) string {
	lists := make([][]string, len(s.branches))
	for i, b := range s.branches {
		lists[i] = []string{"1"}
		for _, a := range b.values {
			lists[i] = append(lists[i], "("+a.value+")")
		}
	}
	return s.union(target, lists)
}

// Select returns the query whose rows table.Change.Apply takes.
func (s *Statement) Select(target string, source *table.Source) (string, error) {
	lists := make([][]string, len(s.branches))
	for i, b := range s.branches {
		values := s.unchanged(i, source)
		assigned, flag := map[int]bool{}, fmt.Sprint(b.deletes)
		for _, a := range b.values {
			at := slices.IndexFunc(source.Columns, func(c column.Column) bool { return strings.EqualFold(c.Name, a.column) })
			switch {
			case at < 0:
				return "", fmt.Errorf("table %s has no column %s; `penstock table alter --add` makes one", s.Table, a.column)
			case at < data.LogColumns:
				return "", fmt.Errorf("%s says which message a row came from, and cannot be set", a.column)
			case assigned[at]:
				return "", fmt.Errorf("column %s is set twice", a.column)
			}
			values[at], assigned[at] = "("+a.value+")", true
		}
		for at, c := range source.Columns {
			if c.Required && (assigned[at] || b.join == onlySource) {
				flag = fmt.Sprintf("CASE WHEN %s IS NULL THEN error(%s) ELSE %s END", values[at], duck.QuoteText("column "+c.Name+" cannot be NULL"), flag)
			}
			if c.Type.Kind == column.Array && assigned[at] {
				// One NULL element would fail every later search of the column.
				flag = fmt.Sprintf("CASE WHEN list_count(CAST(%s AS %s)) < %d THEN error(%s) ELSE %s END",
					values[at], c.Type, c.Type.Size, duck.QuoteText("column "+c.Name+" cannot have a NULL element"), flag)
			}
			values[at] = fmt.Sprintf("CAST(%s AS %s)", values[at], c.Type)
		}
		lists[i] = append(values, flag)
	}
	return s.union(target, lists), nil
}

// unchanged returns the value of each column that a branch does not set.
func (s *Statement) unchanged(index int, source *table.Source) []string {
	b, values := s.branches[index], slices.Repeat([]string{"NULL"}, len(source.Columns))
	if b.join == onlySource {
		values[data.PartitionColumn], values[data.TimestampColumn] = fmt.Sprint(table.InsertedPartition), "now()"
		// Branches that insert take turns at the offsets.
		turn, turns := 0, 0
		for i, other := range s.branches {
			if other.join == onlySource {
				if turns++; i < index {
					turn++
				}
			}
		}
		values[data.OffsetColumn] = fmt.Sprintf("%d + (row_number() OVER () - 1) * %d", source.Inserted+int64(turn), turns)
		return values
	}
	for i, c := range source.Columns {
		if !b.deletes || i <= data.OffsetColumn {
			values[i] = duck.QuoteName(s.alias) + "." + duck.QuoteName(c.Name)
		}
	}
	return values
}

func (s *Statement) union(target string, lists [][]string) string {
	target += " AS " + duck.QuoteName(s.alias)
	selects := make([]string, len(s.branches))
	for i, b := range s.branches {
		selects[i] = fmt.Sprintf("SELECT %s FROM %s", strings.Join(lists[i], ", "), b.from(target))
		if b.where != nil {
			selects[i] += " WHERE " + strings.Join(b.where, " AND ")
		}
	}
	return s.with + " " + strings.Join(selects, " UNION ALL ")
}

func (b branch) from(target string) string {
	switch {
	case b.join == matched:
		return fmt.Sprintf("%s JOIN %s %s", target, b.source, b.on)
	case b.join == onlyTarget:
		return fmt.Sprintf("%s ANTI JOIN %s %s", target, b.source, b.on)
	case b.join == onlySource:
		return fmt.Sprintf("%s ANTI JOIN %s %s", b.source, target, b.on)
	case b.source != "":
		return target + ", " + b.source
	default:
		return target
	}
}
