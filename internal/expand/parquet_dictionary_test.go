package expand

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
)

func generate(count int, message func(i int) string) []string {
	messages := make([]string, count)
	for i := range messages {
		messages[i] = message(i)
	}
	return messages
}

func TestWhichColumnsHaveDictionaries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	messages := generate(3000, func(i int) string {
		return fmt.Sprintf(`{"thousands":%d,"unique":"u%d","unique_or_blank":"%s","o":{"few":["f%d"]}}`,
			random.IntN(3000), i, strings.Repeat(fmt.Sprint(i), min(i%4, 1)), i%5)
	})
	meta := openFile(t, writeFile(t, infer(column.Schema{Layout: column.Layout{Nested: true}}, messages...), messages...)).MetaData()
	for path, want := range map[string]bool{"thousands": true, "unique": false, "unique_or_blank": false, "o.few.list.element": true} {
		chunk := check.Must(meta.RowGroup(0).ColumnChunk(meta.Schema.ColumnIndexByName(path)))
		check.Equal(t, path+" has a dictionary", chunk.HasDictionaryPage(), want)
	}
}

func TestNestedDictionariesKeepEveryValue(t *testing.T) {
	shapes := []string{`{"o":{"l":["b",null,""],"n":1}}`, `{"o":{"l":[],"n":null}}`, `{"o":{"l":[null]}}`, `{"o":{}}`, `{}`, `{"o":{"l":["z"],"n":-4}}`}
	for name, rest := range map[string]func(i int) string{
		"that last":         func(i int) string { return shapes[i%len(shapes)] },
		"that are outgrown": func(i int) string { return fmt.Sprintf(`{"o":{"l":["c%060d",null],"n":0}}`, i) },
	} {
		t.Run(name, func(t *testing.T) {
			messages := slices.Concat(slices.Repeat(shapes, 400), generate(9000, rest))
			schema := infer(column.Schema{Layout: column.Layout{Nested: true}}, messages...)
			path := writeFile(t, schema, messages...)
			check.Same(t, "rows", readFile(t, path), project(t, schema, schema.Columns(), messages))

			meta := openFile(t, path).MetaData()
			chunk := check.Must(meta.RowGroup(0).ColumnChunk(meta.Schema.ColumnIndexByName("o.l.list.element")))
			stats := check.Must(chunk.Statistics())
			check.Equal(t, "the range", fmt.Sprintf("%s to %s", stats.EncodeMin(), stats.EncodeMax()), " to z")
		})
	}
}

// A table skips files by the bounds of what it is shown, so no value may go unseen.
func TestAWriterShowsEveryValue(t *testing.T) {
	messages := generate(20_000, func(i int) string {
		return fmt.Sprintf(`{"few":"f%d","outgrown":"%060d","unique":%d}`, i/4000, i*min(i/3000, 1), i)
	})
	schema := infer(column.Schema{}, messages...)
	columns, shown := schema.Columns(), map[[2]string]bool{}
	w := parquetfile.NewWriter(io.Discard, columns)
	w.GroupRows = 15_000
	w.Show = func(c int, values arrow.Array) {
		for i := range values.Len() {
			shown[[2]string{columns[c].Name, strings.Clone(values.ValueStr(i))}] = true
		}
	}
	var rows []row
	for batch, err := range (Format{}).Batches(t.Context(), schema, columns, stream(messages)) {
		check.OK(t, err)
		check.OK(t, w.Write(batch))
		rows = appendRows(rows, batch)
	}
	check.OK(t, w.Close())
	for _, r := range rows {
		for name, value := range r {
			if !shown[[2]string{name, value}] {
				t.Fatalf("%s of %s was not shown", value, name)
			}
		}
	}
}
