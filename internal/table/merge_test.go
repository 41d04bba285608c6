package table

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestChooseMerge(t *testing.T) {
	sized := func(count int, size int64) []dataFile {
		return slices.Repeat([]dataFile{{File: files.File{Size: size}}}, count)
	}
	for _, tc := range []struct {
		name      string
		all, want []dataFile
	}{
		{"tiers do not mix", slices.Concat(sized(7, 1<<10), sized(7, 512<<10), sized(31, 2<<20)), nil},
		{"a full tier is merged alone", slices.Concat(sized(4, 1<<10), sized(3, 512<<10), sized(5, 1<<10)), sized(8, 1<<10)},
		{"larger files wait for more", sized(40, 2<<20), sized(32, 2<<20)},
		{"many rows make a small file large", slices.Repeat([]dataFile{{Rows: 100_000}}, 8), nil},
		{"the largest are left", sized(100, 16<<20), nil},
	} {
		t.Run(tc.name, func(t *testing.T) { check.Same(t, "inputs", chooseMerge(tc.all), tc.want) })
	}
}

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
	f := newFixture(t, manual(), 1, withTable)
	for range 3 {
		f.produce(0, largeBytes/rowBytes)
		check.OK(t, f.writeOut(1<<30))
	}
	s, _ := f.state()
	inputs := check.Must(readFiles(t.Context(), f.Catalog, s.ID, 0))
	for _, wantGroups := range []int{3, 2} {
		schema := check.Must(readSchema(t.Context(), f.Catalog, s.ID))
		output := check.Must(f.tables.combine(t.Context(), schema, inputs))
		path := filepath.Join(f.Files.LocalDir(), filepath.Base(output.File.Name()))
		reader := check.Must(file.OpenParquetFile(path, false))
		check.Equal(t, "row groups", reader.NumRowGroups(), wantGroups)
		check.Equal(t, "rows", reader.NumRows(), 3*largeBytes/rowBytes)
		check.Equal(t, "columns", reader.MetaData().Schema.Root().NumFields(), len(schema.Columns()))
		check.OK(t, reader.Close())

		f.send(0, `,"added":true`, "1")
		check.OK(t, f.writeOut(1<<20))
	}
}

func TestAMergeYields(t *testing.T) {
	t.Run("to another merge", func(t *testing.T) {
		f := newFixture(t, manual(), 1, withTable)
		f.addFiles(8)
		f.interrupt(func() { check.Must(f.tables.merge(t.Context(), events)) })
		_, err := f.tables.merge(t.Context(), events)
		check.Is(t, err, errOvertaken)
		f.verify()
		check.Equal(t, "files", f.storedFiles(), 1)
	})
	t.Run("to a drop", func(t *testing.T) {
		f := newFixture(t, manual(), 1, withTable)
		f.addFiles(8)
		f.interrupt(func() { check.OK(t, f.Topics.Delete(t.Context(), f.topic.ID)) })
		_, err := f.tables.merge(t.Context(), events)
		check.Is(t, err, errNoTable)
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

			_, mergeErr := f.tables.merge(t.Context(), events)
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

func TestAMergeTakesWhatFitsInTheCache(t *testing.T) {
	inputs := make([]dataFile, 4)
	for i := range inputs {
		inputs[i].File.Size = 10
	}
	for limitBytes, want := range map[int64]int{5: 0, 19: 0, 20: 2, 39: 3, 1000: 4} {
		check.Equal(t, fmt.Sprint("files within ", limitBytes), len(fitMerge(inputs, limitBytes)), want)
	}
}
