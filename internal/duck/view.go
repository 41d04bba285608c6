package duck

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// View is a named relation: the rows of its files, then those of its parts.
type View struct {
	Schema, Name string
	Columns      *arrow.Schema
	Files        []FileGroup
	Parts        []Part
	// PartRows estimates the rows in all the parts, for the planner. Zero means unknown.
	PartRows int64
	// Hidden, unless nil, is a view of one column. The files' rows that have any of its values there are left out.
	Hidden *View
	// Outline, in place of all the above, makes an empty view that is only there to be listed.
	Outline []Column
	// Query, in place of all the above, is the view's body. It may name the views before it, and the caller has checked it.
	Query string
}

// FileGroup is Parquet files of one schema. The columns they hold are cast to
// the view's types, and the others are NULL.
type FileGroup struct {
	Paths   []string
	Columns []string
	// Computed has SQL, over the files' columns, to take the place of some of the view's.
	Computed map[string]string
}

// Part yields the given columns, in that order, in batches of at most
// BatchRows rows. A batch need be valid only until the next, and its text must
// be UTF-8. Parts are scanned in parallel, each any number of times.
type Part = func(ctx context.Context, columns []int) iter.Seq2[arrow.RecordBatch, error]

// BatchRows is the most rows that DuckDB takes at once.
const BatchRows = 2048

// viewBody returns the query behind v. Each group of files is read and cast by
// itself: read together, all would take the types of the first. Parquet's bounds
// leave out NaN, so DuckDB must be told not to skip row groups that may hold it.
func (s *Session) viewBody(v View) (string, error) {
	if v.Query != "" {
		return v.Query, nil
	}
	if v.Outline != nil {
		return EmptyQuery(v.Outline), nil
	}
	columns, err := describeFields(v.Columns.Fields())
	if err != nil {
		return "", err
	}
	var selects []string
	for _, group := range v.Files {
		if len(group.Paths) > 0 {
			selects = append(selects, fmt.Sprintf("SELECT %s FROM read_parquet(%s, hive_partitioning = false, can_have_nan = true)",
				castList(columns, group.value()), textList(group.Paths)))
		}
	}
	if v.Hidden != nil && len(selects) > 0 {
		hidden, err := s.viewBody(*v.Hidden)
		if err != nil {
			return "", err
		}
		selects = []string{fmt.Sprintf("SELECT kept.* FROM (%s) kept ANTI JOIN (%s) hidden ON kept.%[3]s = hidden.%[3]s",
			strings.Join(selects, " UNION ALL "), hidden, QuoteName(v.Hidden.Columns.Field(0).Name))}
	}
	if len(v.Parts) > 0 {
		function, err := s.register(v)
		if err != nil {
			return "", err
		}
		selects = append(selects, fmt.Sprintf("SELECT %s FROM %s()", castList(columns, QuoteName), function))
	}
	if len(selects) == 0 {
		return EmptyQuery(columns), nil
	}
	return strings.Join(selects, " UNION ALL "), nil
}

// value returns a function that spells what the group has for a column.
func (g FileGroup) value() func(name string) string {
	values := make(map[string]string, len(g.Columns))
	for _, name := range g.Columns {
		values[name] = QuoteName(name)
	}
	maps.Copy(values, g.Computed)
	return func(name string) string { return cmp.Or(values[name], "NULL") }
}

// EmptyQuery returns a query that has some columns and no rows.
func EmptyQuery(columns []Column) string {
	return "SELECT " + castList(columns, FileGroup{}.value()) + " WHERE false"
}

// castList selects every column with its type.
func castList(columns []Column, value func(name string) string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", value(c.Name), c.Type, QuoteName(c.Name))
	}
	return strings.Join(items, ", ")
}
