package table

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/table/data"
)

// parallelFetches bounds the files that one query or merge downloads or checks at once.
const parallelFetches = 8

// locator is one of the ways in which a loan gives a path.
type locator func(*files.Loan, context.Context, files.File) (string, error)

// borrow returns the paths of files whose checksums are good. The caller returns the loan.
func (t *Tables) borrow(ctx context.Context, wanted []data.File, locate locator) (*files.Loan, map[files.ID]string, error) {
	stored := make([]files.File, len(wanted))
	for i, f := range wanted {
		stored[i] = f.Stored
	}
	loan, err := t.Files.Borrow(ctx, stored)
	if err != nil {
		return nil, nil, err
	}
	found := make([]string, len(wanted))
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(parallelFetches)
	for i, f := range wanted {
		fetches.Go(func() (err error) {
			found[i], err = locate(loan, ctx, f.Stored)
			if errors.Is(err, codec.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
				err = fmt.Errorf("%w; restore the file, which has %d rows, or use `penstock table rebuild` to make the table again from what its topic still has", err, f.Rows)
			}
			return err
		})
	}
	if err := fetches.Wait(); err != nil {
		loan.Return()
		return nil, nil, err
	}
	paths := make(map[files.ID]string, len(wanted))
	for i, f := range stored {
		paths[f.ID] = found[i]
	}
	return loan, paths, nil
}
