package table

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/data"
)

// edit is new files, and the old ones that they replace, on their way to one commit.
type edit struct {
	data.Writer
	tables  *Tables
	id      tableID
	removed []data.File
}

func (t *Tables) newEdit(s state, d Definition) *edit {
	return &edit{Writer: data.Writer{Shape: d.Shape(), Files: t.Files, FileBytes: t.FileBytes, Sequence: s.WriteOuts + 1}, tables: t, id: s.ID}
}

// removal picks rows to take out of a table.
type removal struct {
	// columns is how many of the table's first columns picks looks at.
	columns int
	picks   func(rows arrow.RecordBatch, row int) bool
	// taken, unless nil, is shown the whole of each row that is picked.
	taken func(rows arrow.RecordBatch, row int)
}

// withFile calls use with where f can be read. Damage since the last check must not be copied under a good checksum.
func (e *edit) withFile(ctx context.Context, f data.File, locate locator, use func(path string) error) error {
	loan, paths, err := e.tables.borrow(ctx, []data.File{f}, locate)
	if err != nil {
		return err
	}
	defer loan.Return()
	return use(paths[f.Stored.ID])
}

// remove replaces a file with one that lacks some rows, if it has any of them.
func (e *edit) remove(ctx context.Context, f data.File, r removal) error {
	var picked int64
	err := e.withFile(ctx, f, (*files.Loan).Path, func(path string) error {
		for rows, err := range parquetfile.Batches(ctx, path, e.Columns[:r.columns]) {
			if err != nil {
				return err
			}
			for row := range int(rows.NumRows()) {
				if r.picks(rows, row) {
					picked++
				}
			}
		}
		return nil
	})
	switch {
	case err != nil || picked == 0:
		return err
	case picked == f.Rows && r.taken == nil:
		e.removed = append(e.removed, f)
		return nil
	}
	return e.rewrite(ctx, f, func(rows arrow.RecordBatch, row int) bool {
		picked := r.picks(rows, row)
		if picked && r.taken != nil {
			r.taken(rows, row)
		}
		return !picked
	})
}

// rewrite replaces a file with one of the table's present shape, which has the rows that keep accepts.
func (e *edit) rewrite(ctx context.Context, f data.File, keep func(arrow.RecordBatch, int) bool) error {
	e.removed = append(e.removed, f)
	return e.withFile(ctx, f, (*files.Loan).RecheckedPath, func(path string) error {
		return e.Rewrite(ctx, f, data.Only(e.Read(ctx, f, path), keep))
	})
}

// commit swaps the files, together with what also adds, if the old ones are still live.
func (e *edit) commit(ctx context.Context, lock []string, also files.Decide) error {
	records := make([][]byte, len(e.Written))
	for i, f := range e.Written {
		records[i] = codec.Marshal(format, f)
	}
	_, err := e.Files.Update(ctx, append(lock, e.id.definitionKey()), func(r catalog.Reader, c *files.Change) error {
		// The definition stands for the table: it goes when the table is dropped,
		// and unlike the state it does not change at every write-out.
		definition, err := catalog.GetOne(ctx, r, e.id.definitionKey())
		if err != nil {
			return err
		}
		if !definition.Exists() {
			return ErrUnknown
		}
		c.Check(definition.Key, definition.Version)
		if err := removeFiles(ctx, r, c, e.id, e.removed); err != nil {
			return err
		}
		for i, f := range e.Written {
			c.Put(e.id.fileKey(f), records[i])
			c.Add(f.Stored)
		}
		return also(r, c)
	})
	if err == nil {
		e.Written = nil // so that Discard leaves them
	}
	return err
}
