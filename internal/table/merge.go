package table

import (
	"context"
	"errors"
	"io"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
	"github.com/penstock-io/penstock/internal/files"
)

// largeBytes is the weight from which a file's row groups are good as they are.
const largeBytes = 1 << 20

// tiers says how many files of each weight are merged into one. Larger files
// wait for more company, since they cost more to rewrite and less to keep.
var tiers = [...]struct {
	belowBytes int64
	files      int
}{
	{128 << 10, 8},
	{largeBytes, 8},
	{16 << 20, 32},
}

// weight is a file's size, or more if it has very many rows for that size: they
// cost as much to encode again however well they were compressed.
func (f dataFile) weight() int64 { return max(f.File.Size, f.Rows*rowBytes) }

// chooseMerge returns the oldest files of the first tier to fill up, or nil.
func chooseMerge(all []dataFile) []dataFile {
	var members [len(tiers)][]dataFile
	for _, f := range all {
		for i, tier := range tiers {
			if f.weight() >= tier.belowBytes {
				continue
			}
			if members[i] = append(members[i], f); len(members[i]) == tier.files {
				return members[i]
			}
			break
		}
	}
	return nil
}

// fitMerge returns as many of the inputs as fit in limitBytes, or nil if no two do.
func fitMerge(inputs []dataFile, limitBytes int64) []dataFile {
	count := 0
	for count < len(inputs) && inputs[count].File.Size <= limitBytes {
		limitBytes -= inputs[count].File.Size
		count++
	}
	if count < 2 {
		return nil
	}
	return inputs[:count]
}

// mergeAll merges small files, one merge at a time. It yields to write-outs,
// and needs space to spare.
func (t *Tables) mergeAll(ctx context.Context) {
	for again := true; again; {
		again = false
		for _, k := range t.allKeepers() {
			if !k.newFiles.Load() || k.behind.Load() || t.Files.LowOnSpace() {
				continue
			}
			k.newFiles.Store(false)
			switch merged, err := t.merge(ctx, k.name); {
			case ctx.Err() != nil:
				return
			case merged || errors.Is(err, errOvertaken):
				k.newFiles.Store(true)
				again = true
			case err != nil && !errors.Is(err, errNoTable):
				t.Logger.Warn("cannot merge a table's files; will try again after its next write-out", "table", k.name, "error", err)
			}
		}
	}
}

// merge replaces some of a table's files with one, if any tier is full.
func (t *Tables) merge(ctx context.Context, name string) (merged bool, err error) {
	defer t.Files.Pin()()
	var stored contents
	err = t.Catalog.View(ctx, func(r catalog.Reader) error {
		s, err := readState(ctx, r, name)
		if err == nil {
			stored, err = readContents(ctx, r, s.ID)
		}
		return err
	})
	inputs := fitMerge(chooseMerge(stored.files), t.Files.LoanBytes())
	if err != nil || inputs == nil {
		return false, err
	}

	output, err := t.combine(ctx, stored.schema, inputs)
	if err != nil {
		return false, err
	}
	if err = t.replace(ctx, stored.id, inputs, output); err != nil {
		t.Files.Discard(output.File)
	}
	return err == nil, err
}

// combine writes a file with the rows of inputs.
func (t *Tables) combine(ctx context.Context, schema column.Schema, inputs []dataFile) (output dataFile, err error) {
	output.SchemaVersion, output.Fields = schema.Version, len(schema.Fields)
	// Damage since the last check must not be copied under a good checksum.
	loan, pathOf, err := t.borrow(ctx, inputs, (*files.Loan).RecheckedPath)
	if err != nil {
		return output, err
	}
	defer loan.Return()
	paths, asTheyAre := make([]string, len(inputs)), true
	for i, f := range inputs {
		paths[i] = pathOf[f.File.ID]
		output.Rows += f.Rows
		asTheyAre = asTheyAre && f.weight() >= largeBytes && f.SchemaVersion == schema.Version
	}
	output.File, err = t.Files.Write(ctx, files.Table, func(out io.Writer) error {
		if asTheyAre {
			return parquetfile.Concatenate(ctx, out, paths)
		}
		w := parquetfile.NewWriter(out, schema.Columns())
		for _, path := range paths {
			if err := parquetfile.Read(ctx, path, w.Write); err != nil {
				return err
			}
		}
		return w.Close()
	})
	return output, err
}

// replace puts output in the place of the first input, if all are still live.
func (t *Tables) replace(ctx context.Context, id tableID, inputs []dataFile, output dataFile) error {
	// The schema stands for the table: it goes when the table is dropped, and
	// unlike the state it does not change at every write-out.
	keys := []string{id.schemaKey()}
	for _, f := range inputs {
		keys = append(keys, f.key)
	}
	_, err := t.Files.Update(ctx, keys, func(r catalog.Reader, c *files.Change) error {
		current, err := r.Get(ctx, keys...)
		if err != nil {
			return err
		}
		if !current[0].Exists() {
			return errNoTable
		}
		c.Check(current[0].Key, current[0].Version)
		for i, f := range inputs {
			if current[1+i].Version != f.version {
				return errOvertaken
			}
			f.remove(c)
		}
		c.Put(inputs[0].key, codec.Marshal(format, output))
		c.Add(output.File)
		return nil
	})
	return err
}
