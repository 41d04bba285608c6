package backup

import (
	"context"
	"maps"
)

// prune deletes all but the last keep backups, if that is not zero, and then
// whatever no backup needs. It ends the run.
//
// The order protects a run that starts meanwhile. If this one still stands
// after the listings, they have none of that run's files; and that run can
// find no piece to reuse but in the backups that stay.
func (r *run) prune(ctx context.Context, keep int) error {
	a := r.archive
	unneeded := sizes{}
	for _, folder := range []string{manifestsFolder, keysFolder, piecesFolder} {
		stored, err := a.list(ctx, folder, ourName)
		if err != nil {
			return err
		}
		maps.Copy(unneeded, stored)
	}
	spent, err := a.list(ctx, journalFolder, ourName)
	if err != nil {
		return err
	}
	backups, err := a.completed(ctx)
	if err != nil {
		return err
	}
	for ; keep > 0 && len(backups) > keep; backups = backups[1:] {
		spent[backups[0].name()] = 0
	}
	if err := r.checkStanding(ctx); err != nil {
		return err
	}
	if err := a.deleteAll(ctx, spent); err != nil {
		return err
	}
	for _, c := range backups {
		m, err := a.manifestOf(ctx, c)
		if err != nil {
			return err
		}
		delete(unneeded, c.run.in(manifestsFolder))
		for name := range m.contents() {
			delete(unneeded, name)
		}
	}
	if err := r.checkStanding(ctx); err != nil {
		return err
	}
	if err := a.deleteAll(ctx, unneeded); err != nil {
		return err
	}
	return a.store.Delete(ctx, r.id.in(runningFolder))
}
