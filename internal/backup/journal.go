package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// journalInterval is how much work a killed backup can lose, beyond the files that it was copying.
const journalInterval = 5 * time.Second

// ErrTakenOver means that another backup has started in the same archive.
var ErrTakenOver = errors.New("a later backup to the same destination has taken over from this one")

// A run may write to an archive while its file in running/ exists. Each run
// deletes the others' as it starts, so a crash leaves no lock to wait for.
type run struct {
	archive *Archive
	id      runID

	mu       sync.Mutex
	finished []file // since the last journal entry
	noted    time.Time
	entries  int
}

func (a *Archive) begin(ctx context.Context, id runID) (*run, error) {
	if err := a.putEmpty(ctx, id.in(runningFolder)); err != nil {
		return nil, err
	}
	others, err := a.list(ctx, runningFolder, ourName)
	if err != nil {
		return nil, err
	}
	delete(others, id.in(runningFolder))
	return &run{archive: a, id: id, noted: time.Now()}, a.deleteAll(ctx, others)
}

func (r *run) checkStanding(ctx context.Context) error {
	running, err := r.archive.list(ctx, runningFolder, ourName)
	if _, stands := running[r.id.in(runningFolder)]; err == nil && !stands {
		return ErrTakenOver
	}
	return err
}

// note says that all of a file's pieces are durable.
func (r *run) note(ctx context.Context, f file) error {
	r.mu.Lock()
	r.finished = append(r.finished, f)
	due := time.Since(r.noted) >= journalInterval
	r.mu.Unlock()
	if !due {
		return nil
	}
	return r.writeJournal(ctx)
}

func (r *run) writeJournal(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.finished) == 0 {
		return nil
	}
	if err := r.checkStanding(ctx); err != nil {
		return err
	}
	r.entries++
	err := r.archive.writeManifest(ctx, fmt.Sprintf("%s.%d", r.id.in(journalFolder), r.entries), manifest{Run: r.id, Files: r.finished})
	if err == nil {
		r.finished, r.noted = nil, time.Now()
	}
	return err
}

// reuse gives the snapshot's files the pieces that the archive has of them.
func (a *Archive) reuse(ctx context.Context, h *header) error {
	manifests, err := a.recentManifests(ctx)
	if err != nil {
		return err
	}
	stored, err := a.list(ctx, piecesFolder, ourName)
	if err != nil {
		return err
	}
	byName := map[string]*file{}
	for i := range h.Files {
		byName[h.Files[i].Name] = &h.Files[i]
	}
	for _, m := range manifests {
		if !slices.Contains(h.Earlier, m.Run) {
			continue
		}
		for _, old := range m.Files {
			if f := byName[old.Name]; f != nil {
				if old = old.intactPart(stored, f.Size); old.covered() > f.covered() {
					f.Pieces = old.Pieces
				}
			}
		}
	}
	return nil
}

// intactPart drops the pieces from the first that is not stored whole, or that reaches past size.
func (f file) intactPart(stored sizes, size int64) file {
	if i := slices.IndexFunc(f.Pieces, func(p piece) bool { return stored[f.pieceName(p)] != p.Size || p.Position+p.Size > size }); i >= 0 {
		f.Pieces = f.Pieces[:i]
	}
	return f
}

// recentManifests returns the newest backup's manifest and the journal. It
// passes over what is damaged, as a crash can leave a journal's last entry.
func (a *Archive) recentManifests(ctx context.Context) (manifests []manifest, _ error) {
	backups, err := a.completed(ctx)
	if err != nil {
		return nil, err
	}
	journal, err := a.list(ctx, journalFolder, ourName)
	if err != nil {
		return nil, err
	}
	var names []string
	if len(backups) > 0 {
		names = append(names, backups[len(backups)-1].run.in(manifestsFolder))
	}
	for _, name := range slices.AppendSeq(names, maps.Keys(journal)) {
		if m, err := a.readManifest(ctx, name); err == nil {
			manifests = append(manifests, m)
		} else if !isLost(err) {
			return nil, err
		}
	}
	return manifests, nil
}
