package expand

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
)

func encode(t *testing.T, out io.Writer, schema column.Schema, messages []string) error {
	w := parquetfile.NewWriter(out, schema.Columns())
	for batch, err := range (Format{}).Batches(t.Context(), schema, schema.Columns(), stream(messages)) {
		check.OK(t, err)
		if err := w.Write(batch); err != nil {
			return err
		}
	}
	return w.Close()
}

func createFile(t *testing.T, fill func(io.Writer) error) (path string) {
	out := check.Must(os.Create(filepath.Join(t.TempDir(), "rows.parquet")))
	check.OK(t, errors.Join(fill(out), out.Close()))
	return out.Name()
}

func writeFile(t *testing.T, schema column.Schema, messages ...string) (path string) {
	return createFile(t, func(out io.Writer) error { return encode(t, out, schema, messages) })
}

func readFile(t *testing.T, path string) (rows []row) {
	check.OK(t, parquetfile.Read(t.Context(), path, func(batch arrow.RecordBatch) error {
		rows = appendRows(rows, batch)
		return nil
	}))
	return rows
}

func openFile(t *testing.T, path string) *file.Reader {
	f := check.Must(file.OpenParquetFile(path, false))
	t.Cleanup(func() { f.Close() })
	return f
}

func TestParquetKeepsEveryRow(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, _ generator, messages []string) {
		schema := infer(column.Schema{}, messages...)
		check.Same(t, "rows", readFile(t, writeFile(t, schema, messages...)), project(t, schema, schema.Columns(), messages))
	})
}

func TestConcatenatingKeepsEveryRow(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, _ generator, messages []string) {
		schema := infer(column.Schema{}, messages...)
		var paths []string
		var want []row
		// Only the repeated messages get dictionaries.
		for _, some := range [][]string{messages, slices.Repeat(messages[:2], 50), messages[5:]} {
			paths = append(paths, writeFile(t, schema, some...))
			want = append(want, project(t, schema, schema.Columns(), some)...)
		}
		joined := createFile(t, func(out io.Writer) error { return parquetfile.Concatenate(t.Context(), out, paths) })
		check.Same(t, "rows", readFile(t, joined), want)
		check.Equal(t, "rows in the metadata", openFile(t, joined).NumRows(), int64(len(want)))
	})
}

func TestCopyingPads(t *testing.T) {
	old := []string{`{"d":-3,"w":-9223372036854775808,"ds":[1,null],"ws":[-2]}`, `{}`}
	narrow := infer(column.Schema{}, old...)
	wide := infer(narrow, `{"s":"x","l":[true]}`)
	copied := createFile(t, func(out io.Writer) error {
		w := parquetfile.NewWriter(out, wide.Columns())
		return errors.Join(parquetfile.Read(t.Context(), writeFile(t, narrow, old...), w.Write), w.Close())
	})
	check.Same(t, "rows", readFile(t, copied), project(t, wide, wide.Columns(), old))

	root := openFile(t, copied).MetaData().Schema.Root()
	for i, c := range wide.Columns() {
		check.Equal(t, "field id of "+c.Name, root.Field(i).FieldID(), int32(c.ID))
	}
}

// The first rows earn a dictionary that the rest outgrow. Statistics must
// outlast the batches that they came from, or readers would skip rows.
func TestALongFileHasItsRowsAndTrueStatistics(t *testing.T) {
	messages := slices.Repeat([]string{`{"s":"m","e":"x"}`}, 130_000)
	for i := 3000; i < 60_000; i++ {
		messages[i] = fmt.Sprintf(`{"s":"m%d","e":"x"}`, i)
	}
	messages[5], messages[6] = `{"s":"a","e":""}`, `{"s":"z"}`
	schema := infer(column.Schema{}, messages[0])
	path := writeFile(t, schema, messages...)
	check.Equal(t, "rows are kept", slices.EqualFunc(readFile(t, path), project(t, schema, schema.Columns(), messages),
		func(a, b row) bool { return a["s"] == b["s"] && a["e"] == b["e"] && a["_offset"] == b["_offset"] }), true)

	meta := openFile(t, path).MetaData()
	check.Equal(t, "row groups", meta.NumRowGroups(), 2)
	for name, want := range map[string]string{"s": "a to z", "e": " to x"} {
		stats := check.Must(check.Must(meta.RowGroup(0).ColumnChunk(meta.Schema.ColumnIndexByName(name))).Statistics())
		check.Equal(t, "range of "+name, fmt.Sprintf("%s to %s", stats.EncodeMin(), stats.EncodeMax()), want)
	}
}

func TestDictionariesKeepEveryValue(t *testing.T) {
	repeated := slices.Repeat([]string{
		`{"d":0.0,"n":-1,"s":"","l":["a"],"l.list.element":true}`, `{"d":-0.0,"n":0,"s":"x"}`, `{"d":1.5,"s":""}`, `{}`,
	}, 600)
	messages := slices.Concat(repeated, slices.Repeat([]string{`{}`}, 5000), repeated)
	schema := infer(column.Schema{}, messages...)
	path := writeFile(t, schema, messages...)
	check.Same(t, "rows", readFile(t, path), project(t, schema, schema.Columns(), messages))

	meta := openFile(t, path).MetaData()
	chunk := check.Must(meta.RowGroup(0).ColumnChunk(meta.Schema.ColumnIndexByName("n")))
	check.Equal(t, "n has a dictionary", chunk.HasDictionaryPage(), true)
	stats := check.Must(chunk.Statistics()).(*metadata.Int64Statistics)
	check.Equal(t, "its least, greatest and nulls", [3]int64{stats.Min(), stats.Max(), stats.NullCount()}, [3]int64{-1, 0, 7400})
}

func TestAColumnMayBeNullForAWholeRowGroup(t *testing.T) {
	messages := append(slices.Repeat(each(`"x"`), 20), slices.Repeat([]string{tombstone}, 125_000)...)
	rows := readFile(t, writeFile(t, infer(column.Schema{}, messages[0]), messages...))
	check.Same(t, "last row", rows[len(rows)-1], row{"_partition": "0", "_offset": "125019", "_timestamp": "1970-01-01T00:00:00Z", "_key": "k", "_key_bytes": "aw=="})
}

func TestNullElementsFillARowGroup(t *testing.T) {
	messages := slices.Repeat(each("[1"+strings.Repeat(",null", 200_000)+"]"), 30)
	path := writeFile(t, infer(column.Schema{}, messages[0]), messages...)
	check.Equal(t, "row groups", openFile(t, path).NumRowGroups(), 2)
}

// fullDisk takes that many bytes.
type fullDisk int

func (room *fullDisk) Write(p []byte) (int, error) {
	if *room -= fullDisk(len(p)); *room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestAFailedWriteIsReportedWhereverItFalls(t *testing.T) {
	messages := slices.Repeat([]string{`{"s":"x","n":[1]}`}, 20)
	schema := infer(column.Schema{}, messages...)
	size := check.Must(os.Stat(writeFile(t, schema, messages...))).Size()
	for short := int64(1); short <= size; short += 3 {
		room := fullDisk(size - short)
		check.Is(t, encode(t, &room, schema, messages), io.ErrShortWrite)
	}
}
