package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/render"
)

// format is a value of --format.
type format string

const (
	formatTable format = "table"
	formatText  format = "text"
	formatCSV   format = "csv"
	formatJSONL format = "jsonl"
)

// formatFlag adds --format to a command that lists or describes things.
func formatFlag(cmd *cobra.Command) *format {
	f := new(format)
	choiceFlag(cmd, f, "format", "how to print the result", formatTable, formatJSONL)
	return f
}

// A field is one column of a listing of Ts.
type field[T any] struct {
	column render.Column
	cell   func(T) string
}

// left and right make fields aligned that way.
func left[T, V any](name string, value func(T) V) field[T] {
	return field[T]{render.Column{Name: name}, func(item T) string { return fmt.Sprint(value(item)) }}
}

func right[T, V any](name string, value func(T) V) field[T] {
	f := left(name, value)
	f.column.Right = true
	return f
}

// printList writes items as a table of the fields, or whole as JSON Lines.
func printList[T any](w io.Writer, f format, items []T, fields ...field[T]) error {
	if f == formatJSONL {
		return printJSON(w, items...)
	}
	columns := make([]render.Column, len(fields))
	for i, field := range fields {
		columns[i] = field.column
	}
	table := render.NewTable(w, columns)
	cells := make([]string, len(fields))
	for _, item := range items {
		for i, field := range fields {
			cells[i] = field.cell(item)
		}
		if err := table.Add(cells); err != nil {
			return err
		}
	}
	return table.Flush()
}

// printSection writes a paragraph and then a table.
func printSection[T any](w io.Writer, heading string, items []T, fields ...field[T]) error {
	if _, err := fmt.Fprintln(w, heading); err != nil || len(items) == 0 {
		return err
	}
	if _, err := fmt.Fprintln(w); err != nil {
		return err
	}
	return printList(w, formatTable, items, fields...)
}

func printJSON[T any](w io.Writer, items ...T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, item := range items {
		if err := encoder.Encode(item); err != nil {
			return err
		}
	}
	return nil
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
