package table

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/data"
)

const (
	// maxMergeBytes bounds the inputs of a merge, and so how long others wait for it.
	maxMergeBytes = 8 << 30
	// expirySlack is the share of the retention by which a file's oldest row may be overdue before the file is rewritten.
	expirySlack = 4
)

// tidyAll does one job at a time, for each table in turn. It yields to write-outs.
func (t *Tables) tidyAll(ctx context.Context) {
	for again := true; again; {
		again = false
		for _, k := range t.allKeepers() {
			if k.behind.Load() || !k.untidy.Swap(false) {
				continue
			}
			switch did, err := t.tidy(ctx, k.name, k.quiet.Load(), time.Now()); {
			case ctx.Err() != nil:
				return
			case did || errors.Is(err, errOvertaken):
				k.untidy.Store(true)
				again = true
			case errors.Is(err, errClaimed):
				k.untidy.Store(true)
			case err != nil && !errors.Is(err, ErrUnknown):
				t.Logger.Warn("cannot tidy a table's files; will try again", "table", k.name, "error", err)
			}
		}
	}
}

// Flush writes out a table's tail and rewrites its outdated files. An engine that
// reads only the files then sees every message acknowledged before the call.
func (t *Tables) Flush(ctx context.Context, name string) error {
	if err := t.keeper(name).flush(ctx, ""); err != nil {
		return err
	}
	return t.repeat(ctx, name, refresh, trimCopy)
}

// Tidy does now, and to the end, what upkeep would do for a quiet table.
func (t *Tables) Tidy(ctx context.Context, name string) error {
	if err := t.keeper(name).flush(ctx, ""); err != nil {
		return err
	}
	return t.repeat(ctx, name, t.chores(true, time.Now())...)
}

func (t *Tables) repeat(ctx context.Context, name string, chores ...chore) error {
	for {
		var did bool
		err := whileClaimed(ctx, func() (err error) {
			did, err = t.doFirst(ctx, name, chores)
			return err
		})
		if !did && !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// A chore fills an edit, or leaves it empty if it has nothing to do.
type chore func(ctx context.Context, e *edit, c Contents) error

func (t *Tables) tidy(ctx context.Context, name string, quiet bool, now time.Time) (did bool, err error) {
	return t.doFirst(ctx, name, t.chores(quiet, now))
}

// chores lists what to try, in order. Those that write need space to spare.
func (t *Tables) chores(quiet bool, now time.Time) []chore {
	if t.Files.LowOnSpace() {
		return []chore{dropExpired(now)}
	}
	limit := min(maxMergeBytes, t.Files.LoanBytes(), t.Files.SpareBytes()/2)
	return []chore{dropExpired(now), trimExpired(now), trimCopy, refresh, merge(data.Policy{FileBytes: t.FileBytes, LimitBytes: limit, Quiet: quiet})}
}

func (t *Tables) doFirst(ctx context.Context, name string, chores []chore) (did bool, err error) {
	defer t.Files.Pin()()
	c, err := t.contents(ctx, name)
	if err != nil || c.state.Paused {
		return false, err
	}
	if err := respectClaim(ctx, t.Catalog, new(catalog.Batch), c.state.ID, ""); err != nil {
		return false, err
	}
	e := t.newEdit(c.state, c.Definition)
	defer e.Discard()
	for _, do := range chores {
		if err := do(ctx, e, c); err != nil {
			return false, err
		}
		if len(e.removed) == 0 {
			continue
		}
		// A change that began meanwhile may leave these files alone.
		err := whileClaimed(ctx, func() error {
			return e.commit(ctx, nil, func(r catalog.Reader, change *files.Change) error {
				return respectClaim(ctx, r, &change.Batch, e.id, "")
			})
		})
		return err == nil, err
	}
	return false, nil
}

func merge(policy data.Policy) chore {
	return func(ctx context.Context, e *edit, c Contents) error {
		if e.removed = policy.Choose(e.Shape, c.Files); e.removed == nil {
			return nil
		}
		loan, paths, err := e.tables.borrow(ctx, e.removed, (*files.Loan).RecheckedPath)
		if err != nil {
			return err
		}
		defer loan.Return()
		return e.Merge(ctx, e.removed, paths)
	}
}

// refresh rewrites a file that has a column's old type, or the table's old order or partitions.
func refresh(ctx context.Context, e *edit, c Contents) error {
	i := slices.IndexFunc(c.Files, e.Outdated)
	if i < 0 {
		return nil
	}
	return e.rewrite(ctx, c.Files[i], func(arrow.RecordBatch, int) bool { return true })
}

// dropExpired removes the files that have only expired rows. A row without a timestamp never expires.
func dropExpired(now time.Time) chore {
	return func(_ context.Context, e *edit, c Contents) error {
		for _, f := range c.Files {
			times, _ := f.Column(column.TimestampID)
			if c.Retention > 0 && times.Nulls == 0 && times.High.Int() < now.Add(-c.Retention).UnixMicro() && len(e.removed) < purgeFiles {
				e.removed = append(e.removed, f)
			}
		}
		return nil
	}
}

// trimExpired takes the expired rows out of a file that has had some for long enough.
func trimExpired(now time.Time) chore {
	return func(ctx context.Context, e *edit, c Contents) error {
		cutoff := now.Add(-c.Retention)
		i := slices.IndexFunc(c.Files, func(f data.File) bool {
			times, _ := f.Column(column.TimestampID)
			return c.Retention > 0 && times.Low != nil && times.Low.Int() < cutoff.Add(-c.Retention/expirySlack).UnixMicro()
		})
		if i < 0 {
			return nil
		}
		return e.rewrite(ctx, c.Files[i], func(rows arrow.RecordBatch, row int) bool {
			times := rows.Column(data.TimestampColumn).(*array.Timestamp)
			return times.IsNull(row) || int64(times.Value(row)) >= cutoff.UnixMicro()
		})
	}
}
