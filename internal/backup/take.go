package backup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
)

// lastWordsTimeout is how long a failed backup may take to note how far it got.
const lastWordsTimeout = 10 * time.Second

// Broker reaches a Source.
type Broker interface {
	// Snapshot reads what WriteSnapshot writes. Closing it ends the snapshot.
	Snapshot(ctx context.Context) (io.ReadCloser, error)
	// FileRange reads what WriteRange writes.
	FileRange(ctx context.Context, name string, position, size int64) (io.ReadCloser, error)
}

// Options adjust a backup.
type Options struct {
	Keep int  // how many backups to leave, with this one; all when zero
	Full bool // copy even what the archive has
}

// Take backs up a broker's cluster. If the backup is complete but older ones
// could not be cleared away, it returns both its Info and an error.
func (a *Archive) Take(ctx context.Context, broker Broker, options Options, progress *Progress) (Info, error) {
	r, m, err := a.copySnapshot(ctx, broker, options, progress)
	if err == nil {
		m.Info, err = r.commit(ctx, m)
	}
	if err != nil {
		if r != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordsTimeout)
			defer cancel()
			_ = r.writeJournal(ctx) // without it, the next run only copies more
		}
		return Info{}, err
	}
	if err := r.prune(ctx, options.Keep); err != nil && !errors.Is(err, ErrTakenOver) {
		return m.Info, fmt.Errorf("backup %d is complete, but what is no longer needed was not deleted: %w", m.Info.Number, err)
	}
	return m.Info, nil
}

// copySnapshot returns a run once it has begun, even with an error.
func (a *Archive) copySnapshot(ctx context.Context, broker Broker, options Options, progress *Progress) (r *run, m manifest, err error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	snapshot, err := broker.Snapshot(ctx)
	if err != nil {
		return nil, m, err
	}
	defer snapshot.Close()
	body := bufio.NewReader(snapshot)
	h, err := readHeader(body)
	if err != nil {
		return nil, m, fmt.Errorf("read the broker's snapshot: %w", err)
	}
	if h.Sealed && !a.store.Sealed() {
		return nil, m, ErrWouldBePlain
	}
	if err := a.dedicate(ctx, h.Cluster); err != nil {
		return nil, m, err
	}
	if r, err = a.begin(ctx, h.Run); err != nil {
		return nil, m, err
	}
	if err := a.put(ctx, h.Run.in(keysFolder), func(w io.Writer) error { return h.Keys.copyChecked(w, body) }); err != nil {
		return r, m, fmt.Errorf("copy the catalog: %w", err)
	}
	// If the snapshot ends early, its files may well outlast the copy all the same.
	var listening sync.WaitGroup
	listening.Go(func() { _, _ = io.Copy(io.Discard, body) })
	defer listening.Wait()
	defer release()

	if !options.Full {
		if err := a.reuse(ctx, &h); err != nil {
			return r, m, err
		}
	}
	m = h.manifest()
	progress.Total.Add(m.Info.NewBytes)
	return r, m, inParallel(ctx, m.Files, func(ctx context.Context, f *file) error { return r.copyRest(ctx, broker, f, progress) })
}

func readHeader(body *bufio.Reader) (h header, _ error) {
	line, err := body.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &h)
	}
	switch {
	case h.Format > format || slices.ContainsFunc(h.Files, func(f file) bool { return !files.IsName(f.Name) }):
		return h, fmt.Errorf("%w: use the broker's release, %s, to back it up", codec.ErrFormatTooNew, h.Version)
	case err == nil && (!validRun.MatchString(string(h.Run)) || !validCluster.MatchString(h.Cluster)):
		return h, errors.New("it does not say whose it is")
	}
	return h, err
}

// manifest describes the backup as it will be.
func (h header) manifest() manifest {
	info := Info{Cluster: h.Cluster, Time: h.Time, Version: h.Version, Files: len(h.Files)}
	for _, f := range h.Files {
		info.Bytes += f.Size
		info.NewBytes += f.Size - f.covered()
	}
	return manifest{Run: h.Run, Info: info, Keys: h.Keys, Files: h.Files}
}

// copyRest adds the piece that a file lacks, if it lacks any.
func (r *run) copyRest(ctx context.Context, broker Broker, f *file, progress *Progress) error {
	p := piece{Run: r.id, Position: f.covered()}
	if p.Position == f.Size {
		return nil
	}
	var received error
	err := r.archive.put(ctx, f.pieceName(p), func(w io.Writer) error {
		p.digest, received = receive(ctx, io.MultiWriter(w, progress), broker, f.Name, p.Position, f.Size-p.Position)
		return received
	})
	if err = cmp.Or(received, err); err != nil {
		return fmt.Errorf("copy %s: %w", f.Name, err)
	}
	f.Pieces = append(slices.Clip(f.Pieces), p)
	return r.note(ctx, *f)
}

func receive(ctx context.Context, to io.Writer, broker Broker, name string, position, size int64) (digest, error) {
	from, err := broker.FileRange(ctx, name, position, size)
	if err != nil {
		return digest{}, err
	}
	defer from.Close()
	found, err := copyUpTo(to, from, size)
	if err != nil {
		return found, err
	}
	end, err := io.ReadAll(io.LimitReader(from, crc32.Size+1))
	switch {
	case err != nil:
		return found, err
	case found.Size < size || len(end) != crc32.Size:
		return found, fmt.Errorf("the broker stopped after %d of %d bytes; its log says why", found.Size, size)
	case binary.BigEndian.Uint32(end) != found.Checksum:
		return found, errors.New("its bytes changed on the way from the broker")
	}
	return found, nil
}

// commit makes the backup complete.
func (r *run) commit(ctx context.Context, m manifest) (Info, error) {
	a := r.archive
	backups, err := a.completed(ctx)
	if err != nil {
		return m.Info, err
	}
	own := complete{1, r.id}
	if len(backups) > 0 {
		own.number += backups[len(backups)-1].number
	}
	m.Info.Number = own.number
	if err := a.writeManifest(ctx, r.id.in(manifestsFolder), m); err != nil {
		return m.Info, err
	}
	if err := r.checkStanding(ctx); err != nil {
		return m.Info, err
	}
	if err := a.checkPresent(ctx, m); err != nil {
		return m.Info, err
	}
	if err := a.putEmpty(ctx, own.name()); err != nil {
		return m.Info, err
	}
	// A run that took over just before that may be deleting this one's pieces.
	if err = r.checkStanding(ctx); errors.Is(err, ErrTakenOver) {
		err = errors.Join(err, a.store.Delete(ctx, own.name()))
	}
	return m.Info, err
}
