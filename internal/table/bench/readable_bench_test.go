package bench

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
)

// The comparison means something only if DuckDB finds the same values in our
// files: with dictionaries kept, outgrown and empty, and with row groups copied.
func TestDuckDBReadsWhatIsWritten(t *testing.T) {
	const rows, filled = 130_000, 60_000
	message := func(i int) []byte {
		if i >= filled {
			return []byte(`{}`)
		}
		return fmt.Appendf(nil, `{"few":"v%d","many":"v%d","n":%d,"d":%d.5}`, i%4, max(i, 2999), i%10, i%2)
	}
	inferrer := expand.Format{}.NewInferrer(column.Schema{})
	inferrer.Observe(message(0))
	schema := inferrer.Schema()
	create := func(fill func(io.Writer) error) string {
		out := check.Must(os.Create(filepath.Join(t.TempDir(), "rows.parquet")))
		check.OK(t, errors.Join(fill(out), out.Close()))
		return out.Name()
	}
	single := create(func(out io.Writer) error {
		w := parquetfile.NewWriter(out, schema.Columns())
		for batch, err := range (expand.Format{}).Batches(t.Context(), schema, schema.Columns(), func(yield func(*column.Message, error) bool) {
			for i := 0; i < rows && yield(&column.Message{Offset: int64(i), Value: message(i)}, nil); i++ {
			}
		}) {
			check.OK(t, err)
			check.OK(t, w.Write(batch))
		}
		return w.Close()
	})
	twice := create(func(out io.Writer) error { return parquetfile.Concatenate(t.Context(), out, []string{single, single}) })

	db := check.Must(sql.Open("duckdb", ""))
	defer db.Close()
	for condition, want := range map[string]int{
		"true":                       rows,
		"few IS NULL AND n IS NULL":  rows - filled,
		"few = 'v3'":                 filled / 4,
		"n = 9 AND d = 1.5":          filled / 10,
		"many = 'v2999'":             3000,
		"many = 'v' || _offset":      filled - 2999,
		"few = 'v' || (_offset % 4)": filled,
	} {
		var got int
		check.OK(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM read_parquet($1) WHERE "+condition, twice).Scan(&got))
		check.Equal(t, condition, got, 2*want)
	}
}
