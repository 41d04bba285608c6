package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestSmallFilesAreMergedUnderTheNewestSchema(t *testing.T) {
	f := newFixture(t, manual(), 1, withTable)
	f.addFiles(7)
	f.send(0, `,"added":[1]`, "0.5")
	f.verify()
	f.open(eager())
	check.Eventually(t, "one file is left", func() bool { return f.info().Files == 1 && f.storedFiles() == 1 })
	f.verify()
	check.Equal(t, "rows", f.info().Rows, 22)
}

func TestLargeFilesKeepTheirRowGroupsUnlessTheSchemaHasChanged(t *testing.T) {
	for others, wantGroups := range map[string]int{"": 3, `,"added":true`: 2} {
		f := newFixture(t, manual(), 1, withTable)
		for range 3 {
			f.produce(0, 1<<20/data.RowBytes)
			check.OK(t, f.writeOut(1<<30))
		}
		inputs := check.Must(f.tables.contents(t.Context(), events)).Files
		f.send(0, others, "1")
		check.OK(t, f.writeOut(1<<20))

		c := check.Must(f.tables.contents(t.Context(), events))
		e := f.tables.newEdit(c.state, c.Definition)
		loan, paths, err := f.tables.borrow(t.Context(), inputs, (*files.Loan).Path)
		check.OK(t, err)
		check.OK(t, e.Merge(t.Context(), inputs, paths))
		loan.Return()
		output := e.Written[0]
		reader := check.Must(file.OpenParquetFile(filepath.Join(f.Files.LocalDir(), filepath.Base(output.Stored.Name())), false))
		check.Equal(t, "row groups", reader.NumRowGroups(), wantGroups)
		check.Equal(t, "rows", reader.NumRows(), 3<<20/data.RowBytes)
		check.Equal(t, "columns", reader.MetaData().Schema.Root().NumFields(), len(c.Schema.Columns()))
		check.OK(t, reader.Close())
		n, _ := output.Column(c.Schema.Fields[0].ID)
		check.Equal(t, "bounds and misfits", [3]int64{n.Low.Int(), n.High.Int(), output.Misfits()}, [3]int64{0, output.Rows - 1, 0})
	}
}

func TestAMergeYields(t *testing.T) {
	t.Run("to another merge", func(t *testing.T) {
		f := newFixture(t, manual(), 1, withTable)
		f.addFiles(8)
		f.interrupt(func() { check.Must(f.merge()) })
		_, err := f.merge()
		check.Is(t, err, errOvertaken)
		f.verify()
		check.Equal(t, "files", f.storedFiles(), 1)
	})
	t.Run("to a drop", func(t *testing.T) {
		f := newFixture(t, manual(), 1, withTable)
		f.addFiles(8)
		f.interrupt(func() { check.OK(t, f.Topics.Delete(t.Context(), f.topic.ID)) })
		_, err := f.merge()
		check.Is(t, err, ErrUnknown)
		check.OK(t, f.tables.purge(t.Context()))
		check.Equal(t, "files", f.storedFiles(), 0)
	})
}

func TestADamagedFileIsANamedError(t *testing.T) {
	flip := func(path string) error {
		data := check.Must(os.ReadFile(path))
		data[len(data)/2] ^= 1
		return os.WriteFile(path, data, 0o600)
	}
	for _, tc := range []struct {
		name   string
		damage func(path string) error
		want   error
	}{
		{"a flipped bit", flip, codec.ErrDamaged},
		{"a lost end", func(path string) error { return os.Truncate(path, 100) }, codec.ErrDamaged},
		{"a missing file", os.Remove, store.ErrNotFound},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t, manual(), 1, withTable)
			f.addFiles(8)
			f.verify() // a merge must not trust this earlier check
			name := check.Must(os.ReadDir(f.Files.LocalDir()))[1].Name()
			check.OK(t, tc.damage(filepath.Join(f.Files.LocalDir(), name)))

			_, mergeErr := f.merge()
			_, queryErr := f.snapshot()
			for _, err := range []error{mergeErr, queryErr} {
				check.Is(t, err, tc.want)
				check.Equal(t, "the file is named in: "+err.Error(), strings.Contains(err.Error(), name), true)
			}

			f.alter(topic.TableFormatConfig, "")
			f.alter(topic.TableFormatConfig, topic.FormatJSON)
			f.verify()
		})
	}
}
