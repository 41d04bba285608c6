package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/topic"
)

const format codec.Format = 1

const (
	statePrefix   = "x/table/"
	droppedPrefix = "x/dropped/"
)

// errOvertaken means that the table changed while files were being written for it.
var errOvertaken = errors.New("the table has changed")

// tableID identifies a table for good: one created under a dropped table's name has another.
type tableID string

func stateKey(name string) string { return statePrefix + name }

func (id tableID) definitionKey() string { return "x/definition/" + string(id) }
func (id tableID) claimKey() string      { return "x/claim/" + string(id) }
func (id tableID) filePrefix() string    { return "x/file/" + string(id) + "/" }
func (id tableID) droppedKey() string    { return droppedPrefix + string(id) }
func (id tableID) holdName() string      { return "table/" + string(id) }

func (id tableID) fileKey(f data.File) string { return id.filePrefix() + f.Stored.ID.String() }

// state is how far a table has been written out. Every write-out, and
// every change to its definition, checks its version and rewrites it.
type state struct {
	ID    tableID  `json:"id"`
	Name  string   `json:"name"`
	Topic topic.ID `json:"topic"`
	// OfConfig is set if the topic's table.format made the table.
	OfConfig bool `json:"ofConfig,omitempty"`
	Paused   bool `json:"paused,omitempty"`
	// Written is where each partition's tail begins. Those it lacks begin at zero.
	Written []position `json:"written"`
	// Pending is the stretches before Written in which a transaction was still open.
	Pending []pending `json:"pending,omitempty"`
	// Backfill is where the log ended when the table was made or resumed, until
	// the files get there. BackfillRows is how many messages that was.
	Backfill     offsets `json:"backfill,omitempty"`
	BackfillRows int64   `json:"backfillRows,omitempty"`
	WriteOuts    int64   `json:"writeOuts"`
	// Inserted counts the rows that SQL has added, which have no message.
	Inserted int64 `json:"inserted,omitempty"`

	version catalog.Version
}

// backfill makes t the tail that producers are not slowed for.
func (s *state) backfill(t tail) {
	s.Backfill = t.ends()
	s.BackfillRows, _ = t.size()
}

// save adds the state, and the hold that goes with it, to b.
func (s state) save(ctx context.Context, r catalog.Reader, b *catalog.Batch) error {
	if offsetsOf(s.Written).reach(s.Backfill) {
		s.Backfill, s.BackfillRows = nil, 0
	}
	b.Check(stateKey(s.Name), s.version)
	b.Put(stateKey(s.Name), codec.Marshal(format, s))
	return log.SetHold(ctx, r, b, s.Topic, s.ID.holdName(), s.held())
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

func unmarshal(e catalog.Entry, v any) error {
	if !e.Exists() {
		return ErrUnknown
	}
	if err := codec.Unmarshal(e.Value, format, v); err != nil {
		return fmt.Errorf("read catalog key %s: %w", e.Key, err)
	}
	return nil
}

func readState(ctx context.Context, r catalog.Reader, name string) (state, error) {
	e, err := catalog.GetOne(ctx, r, stateKey(name))
	if err != nil {
		return state{}, err
	}
	if !e.Exists() {
		return state{}, unknown(name)
	}
	s := state{version: e.Version}
	err = unmarshal(e, &s)
	return s, err
}

func readDefinition(ctx context.Context, r catalog.Reader, id tableID) (d Definition, err error) {
	e, err := catalog.GetOne(ctx, r, id.definitionKey())
	if err == nil {
		err = unmarshal(e, &d)
	}
	return d, err
}

func readTable(ctx context.Context, r catalog.Reader, name string) (s state, d Definition, err error) {
	if s, err = readState(ctx, r, name); err == nil {
		d, err = readDefinition(ctx, r, s.ID)
	}
	return s, d, err
}

// readFiles returns a table's files, oldest first: any limit of them, or all if that is zero.
func readFiles(ctx context.Context, r catalog.Reader, id tableID, limit int) ([]data.File, error) {
	keys := catalog.Prefix(id.filePrefix())
	keys.Limit = limit
	entries, err := r.Scan(ctx, keys)
	if err != nil {
		return nil, err
	}
	found := make([]data.File, len(entries))
	for i, e := range entries {
		if err := unmarshal(e, &found[i]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, data.Compare)
	return found, nil
}

// removeFiles adds the end of some files to c, if all are still live.
func removeFiles(ctx context.Context, r catalog.Reader, c *files.Change, id tableID, old []data.File) error {
	if len(old) == 0 {
		return nil
	}
	keys := make([]string, len(old))
	for i, f := range old {
		keys[i] = id.fileKey(f)
	}
	entries, err := r.Get(ctx, keys...)
	for i, e := range entries {
		if !e.Exists() {
			return errOvertaken
		}
		c.Check(e.Key, e.Version)
		c.Delete(e.Key)
		c.Remove(old[i].Stored)
	}
	return err
}

// Contents is what a table has written out.
type Contents struct {
	Definition
	Files []data.File

	state state
}

// ID identifies the table for good. One that is rebuilt, or made under a dropped one's name, has another.
func (c Contents) ID() string { return string(c.state.ID) }

// Paused reports whether the table writes nothing out.
func (c Contents) Paused() bool { return c.state.Paused }

// Topic returns the topic that the table expands.
func (c Contents) Topic() topic.ID { return c.state.Topic }

// IsCopy reports whether the table is a topic's copy.
func (c Contents) IsCopy() bool { return isCopy(c.state.Name) }

// ReadContents reads a table from a snapshot. Its files stay for as long as a pin taken before that.
func ReadContents(ctx context.Context, r catalog.Reader, name string) (c Contents, err error) {
	if c.state, c.Definition, err = readTable(ctx, r, name); err == nil {
		c.Files, err = readFiles(ctx, r, c.state.ID, 0)
	}
	return c, err
}

func (t *Tables) contents(ctx context.Context, name string) (c Contents, err error) {
	err = t.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		c, err = ReadContents(ctx, r, name)
		return err
	})
	return c, err
}
