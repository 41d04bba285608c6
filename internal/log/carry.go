package log

import (
	"context"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

var errCarryOvertaken = fmt.Errorf("the append was not made: %w", catalog.ErrConflict)

// Append copies the writes' batches, appends them and waits for the outcome,
// which it leaves in each write. If there is a carried batch, it is applied in
// the same commit; should one of its checks fail, every write gets catalog.ErrConflict.
// Such an append may use the store's reserve. An error means that nothing was tried.
func (l *Log) Append(ctx context.Context, writes []Write, carried *catalog.Batch) error {
	frame, err := l.FrameOf(ctx, writes)
	if err == nil {
		<-l.NewStream().SubmitCarrying(frame, writes, carried).Done()
	}
	return err
}

// FrameOf moves the writes' batches into a new frame.
func (l *Log) FrameOf(ctx context.Context, writes []Write) (*Frame, error) {
	size := 0
	for _, w := range writes {
		size += len(w.Batch)
	}
	frame, err := l.NewFrame(ctx, size)
	if err != nil {
		return nil, err
	}
	rest := frame.Bytes()
	for i := range writes {
		n := copy(rest, writes[i].Batch)
		writes[i].Batch, rest = rest[:n:n], rest[n:]
	}
	return frame, nil
}

// includeCarried adds the appends' carried batches to the change, and refuses the
// appends whose checks are known not to hold, so that they cannot fail the others.
func (c *commit) includeCarried(ctx context.Context, r catalog.Reader, change *files.Change) error {
	written := map[string]bool{}
	for _, a := range c.appends {
		if a.refusal = nil; a.carried == nil {
			continue
		}
		holds := !slices.ContainsFunc(a.carried.Checks, func(check catalog.Check) bool { return written[check.Key] })
		if holds && change.Locked {
			var err error
			if holds, err = catalog.Holds(ctx, r, a.carried.Checks); err != nil {
				return err
			}
		}
		if !holds {
			a.refusal = errCarryOvertaken
			continue
		}
		change.Include(a.carried)
		for _, w := range a.carried.Writes {
			written[w.Key] = true
		}
	}
	return nil
}
