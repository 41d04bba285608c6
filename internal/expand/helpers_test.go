package expand

import (
	"iter"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

// tombstone stands for a message with no value.
const tombstone = "<tombstone>"

// row has the cells that are not NULL, as text, by column name.
type row = map[string]string

func valueOf(message string) []byte {
	if message == tombstone {
		return nil
	}
	return []byte(message)
}

func infer(schema column.Schema, messages ...string) column.Schema {
	in := Format{}.NewInferrer(schema)
	for _, m := range messages {
		in.Observe(valueOf(m))
	}
	return in.Schema()
}

func stream(messages []string) iter.Seq2[*column.Message, error] {
	return func(yield func(*column.Message, error) bool) {
		for i, m := range messages {
			if !yield(&column.Message{Offset: int64(i), Key: []byte("k"), Value: valueOf(m)}, nil) {
				return
			}
		}
	}
}

// fromMessage returns the columns that depend on a message's value.
func fromMessage(schema column.Schema) []column.Column {
	return schema.Columns()[column.KeyBytesID:]
}

func rowsOf(t testing.TB, schema column.Schema, messages ...string) []row {
	t.Helper()
	return project(t, schema, fromMessage(schema), messages)
}

func project(t testing.TB, schema column.Schema, columns []column.Column, messages []string) (rows []row) {
	t.Helper()
	for batch, err := range (Format{}).Batches(t.Context(), schema, columns, stream(messages)) {
		check.OK(t, err)
		rows = appendRows(rows, batch)
	}
	return rows
}

func appendRows(rows []row, batch arrow.RecordBatch) []row {
	for i := range int(batch.NumRows()) {
		r := row{}
		for c, values := range batch.Columns() {
			if values.IsValid(i) {
				r[batch.ColumnName(c)] = string([]byte(values.ValueStr(i))) // the batch's memory is reused
			}
		}
		rows = append(rows, r)
	}
	return rows
}

// declaration spells a schema's fields as SQL would.
func declaration(schema column.Schema) (sql string) {
	for i, c := range schema.Fields {
		if i > 0 {
			sql += ", "
		}
		sql += c.Name + " " + c.Type.String()
	}
	return sql
}

// example is some messages, and the table that they make.
type example struct {
	name     string
	messages []string
	columns  string
	rows     []row
}

// runExamples infers from all the messages at once, and from one at a time.
func runExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			var stepwise column.Schema
			for _, m := range e.messages {
				stepwise = infer(stepwise, m)
			}
			for _, schema := range []column.Schema{infer(column.Schema{}, e.messages...), stepwise} {
				check.Equal(t, "columns", declaration(schema), e.columns)
				check.Same(t, "rows", rowsOf(t, schema, e.messages...), e.rows)
			}
		})
	}
}

// misfit is the row of a message whose only value does not fit.
func misfit(name, spelled string) row {
	return row{"_extra": `{"` + name + `":` + spelled + `}`, "_error": "does not fit its column: " + name}
}

// each returns a message {"v": value} for each value.
func each(values ...string) (messages []string) {
	for _, v := range values {
		messages = append(messages, `{"v":`+v+`}`)
	}
	return messages
}
