package latest

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/penstock-io/penstock/internal/table/scalar"
)

// markLost adds to _error, the last column, where a placeholder has ended as
// NULL. A source sends a placeholder only in place of a value.
func markLost(rows arrow.RecordBatch, changes []*change) arrow.RecordBatch {
	if !slices.ContainsFunc(changes, func(c *change) bool { return c.unchanged != nil }) {
		return rows
	}
	columns, fields := slices.Clone(rows.Columns()), rows.Schema().Fields()
	last, marks := len(columns)-1, array.NewStringBuilder(memory.DefaultAllocator)
	for row, c := range changes {
		var reasons []string
		if !isNull(columns[last], row) {
			reasons = append(reasons, string(scalar.At(columns[last], row)))
		}
		for i := 0; i < last && c.unchanged != nil; i++ {
			if _, unchanged := c.unchanged[fields[i].Name]; unchanged && isNull(columns[i], row) {
				reasons = append(reasons, "is unchanged, but has no earlier value: "+fields[i].Name)
			}
		}
		if reasons == nil {
			marks.AppendNull()
		} else {
			marks.Append(strings.Join(reasons, "; "))
		}
	}
	columns[last], fields[last].Type = marks.NewArray(), arrow.BinaryTypes.String
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, rows.NumRows())
}

func isNull(values arrow.Array, row int) bool {
	return values.DataType().ID() == arrow.NULL || values.IsNull(row)
}
