package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

const format codec.Format = 1

const (
	statePrefix   = "x/table/"
	droppedPrefix = "x/dropped/"
)

// errNoTable means that a table does not exist, or no longer does.
var errNoTable = errors.New("there is no such table")

// tableID identifies a table for good: one created under a dropped table's name has another.
type tableID string

func stateKey(name string) string { return statePrefix + name }

func (id tableID) schemaKey() string  { return "x/schema/" + string(id) }
func (id tableID) filePrefix() string { return "x/file/" + string(id) + "/" }
func (id tableID) droppedKey() string { return droppedPrefix + string(id) }
func (id tableID) holdName() string   { return "table/" + string(id) }

func (id tableID) fileKey(sequence int64) string {
	return fmt.Sprintf("%s%016x", id.filePrefix(), sequence)
}

// state is how far a table has been written out. Every write-out checks its version.
type state struct {
	ID    tableID  `json:"id"`
	Name  string   `json:"name"`
	Topic topic.ID `json:"topic"`
	// Written is where each partition's tail begins. Those it lacks begin at zero.
	Written []position `json:"written"`
	// Pending is the stretches before Written in which a transaction was still open.
	Pending []pending `json:"pending,omitempty"`
	// Backfill is where the log ended when the table was made, until the files get there.
	Backfill offsets `json:"backfill,omitempty"`
	// WriteOuts numbers the table's files.
	WriteOuts int64 `json:"writeOuts"`

	version catalog.Version
}

// position is a place in a partition.
type position struct {
	Offset log.Offset `json:"offset"`
	// Appended is how many bytes had been appended by then. It is estimated for
	// a place that was never seen as the end.
	Appended int64 `json:"appended"`
}

// offsets has an offset for each partition. Those it lacks have zero.
type offsets []log.Offset

func (o offsets) at(partition int) log.Offset {
	if partition < len(o) {
		return o[partition]
	}
	return 0
}

// reach reports whether no partition is short of target.
func (o offsets) reach(target offsets) bool {
	for partition, offset := range target {
		if o.at(partition) < offset {
			return false
		}
	}
	return true
}

func offsetsOf(positions []position) offsets {
	o := make(offsets, len(positions))
	for partition, p := range positions {
		o[partition] = p.Offset
	}
	return o
}

// dataFile is one of a table's Parquet files.
type dataFile struct {
	File files.File `json:"file"`
	Rows int64      `json:"rows"`
	// The file has the first Fields fields of the schema, with the types they had at SchemaVersion.
	SchemaVersion int `json:"schemaVersion"`
	Fields        int `json:"fields"`

	key     string
	version catalog.Version
}

func decode(e catalog.Entry, v any) error {
	if !e.Exists() {
		return errNoTable
	}
	if err := codec.Unmarshal(e.Value, format, v); err != nil {
		return fmt.Errorf("read catalog key %s: %w", e.Key, err)
	}
	return nil
}

func decodeState(e catalog.Entry) (state, error) {
	s := state{version: e.Version}
	err := decode(e, &s)
	return s, err
}

func readState(ctx context.Context, r catalog.Reader, name string) (state, error) {
	e, err := catalog.GetOne(ctx, r, stateKey(name))
	if err != nil {
		return state{}, err
	}
	return decodeState(e)
}

func readSchema(ctx context.Context, r catalog.Reader, id tableID) (schema column.Schema, err error) {
	e, err := catalog.GetOne(ctx, r, id.schemaKey())
	if err == nil {
		err = decode(e, &schema)
	}
	return schema, err
}

// readFiles returns a table's files, oldest first: at most limit, or all if that is zero.
func readFiles(ctx context.Context, r catalog.Reader, id tableID, limit int) ([]dataFile, error) {
	keys := catalog.Prefix(id.filePrefix())
	keys.Limit = limit
	entries, err := r.Scan(ctx, keys)
	if err != nil {
		return nil, err
	}
	found := make([]dataFile, len(entries))
	for i, e := range entries {
		found[i] = dataFile{key: e.Key, version: e.Version}
		if err := decode(e, &found[i]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// remove adds the end of the file to c.
func (f dataFile) remove(c *files.Change) {
	c.Check(f.key, f.version)
	c.Delete(f.key)
	c.Remove(f.File)
}

// contents is what a table has written out.
type contents struct {
	id     tableID
	schema column.Schema
	files  []dataFile
}

func readContents(ctx context.Context, r catalog.Reader, id tableID) (c contents, err error) {
	c.id = id
	if c.schema, err = readSchema(ctx, r, id); err == nil {
		c.files, err = readFiles(ctx, r, id, 0)
	}
	return c, err
}
