package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	labelFolder     = "archive"
	backupsFolder   = "backups"
	manifestsFolder = "manifests"
	keysFolder      = "keys"
	piecesFolder    = "pieces"
	runningFolder   = "running"
	journalFolder   = "journal"
)

// Newest stands for the number of the newest backup.
const Newest = 0

var (
	// ErrNoBackup means that an archive lacks the backup asked for.
	ErrNoBackup = errors.New("there is no such backup")
	// ErrOtherCluster means that an archive belongs to another cluster.
	ErrOtherCluster = errors.New("each cluster needs a destination of its own")
	// ErrWouldBePlain means that a cluster is encrypted and an archive is not.
	ErrWouldBePlain = errors.New("the cluster is encrypted, so its backups must be too; name a key file with --encryption-key-file")
)

var (
	labelName  = regexp.MustCompile(`^(.+)\.format-(\d{1,2})$`)
	backupName = regexp.MustCompile(`^(\d{1,9})\.(` + runPattern + `)$`)
	// ourName keeps us away from whatever else is kept in the same folders.
	ourName = regexp.MustCompile(`^` + runPattern + `($|\.)`)
)

// Archive is a store that holds one cluster's backups.
type Archive struct {
	store   store.Store
	cluster string // empty before the first backup

	keys    *seal.Keys  // nil for a plain archive
	beneath store.Store // the store without them
}

// OpenArchive opens a plain archive. It writes nothing.
func OpenArchive(ctx context.Context, s store.Store) (*Archive, error) {
	return OpenSealedArchive(ctx, s, nil)
}

// OpenSealedArchive opens an archive that is encrypted with keys, unless they are nil.
// They need not be the cluster's.
func OpenSealedArchive(ctx context.Context, s store.Store, keys *seal.Keys) (*Archive, error) {
	if err := keys.CheckStore(ctx, s, labelFolder); err != nil {
		return nil, err
	}
	a := &Archive{store: keys.Store(s), keys: keys, beneath: s}
	labels, err := a.list(ctx, labelFolder, labelName)
	for name := range labels {
		parts := labelName.FindStringSubmatch(path.Base(name))
		version, _ := strconv.Atoi(parts[2]) // it is digits
		if err := codec.Format(version).Check(format); err != nil {
			return nil, fmt.Errorf("open %s: %w", s, err)
		}
		if a.cluster != "" && a.cluster != parts[1] {
			return nil, fmt.Errorf("%w, and %s is both cluster %s's and cluster %s's", ErrOtherCluster, s, a.cluster, parts[1])
		}
		a.cluster = parts[1]
	}
	return a, err
}

// dedicate makes the archive a cluster's, unless it is another's.
func (a *Archive) dedicate(ctx context.Context, cluster string) error {
	if a.cluster != "" && a.cluster != cluster {
		return fmt.Errorf("%w: %s has the backups of cluster %s, and this is cluster %s", ErrOtherCluster, a.store, a.cluster, cluster)
	}
	if err := a.keys.Label(ctx, a.beneath); err != nil || a.cluster == cluster {
		return err
	}
	err := a.putEmpty(ctx, fmt.Sprintf("%s/%s.format-%d", labelFolder, cluster, format))
	if err == nil {
		a.cluster = cluster
	}
	return err
}

// complete is a backup that was finished.
type complete struct {
	number int
	run    runID
}

func (c complete) name() string { return fmt.Sprintf("%s/%06d.%s", backupsFolder, c.number, c.run) }

func (r runID) in(folder string) string { return folder + "/" + string(r) }

// completed returns the backups, oldest first.
func (a *Archive) completed(ctx context.Context) (backups []complete, _ error) {
	names, err := a.list(ctx, backupsFolder, backupName)
	for name := range names {
		parts := backupName.FindStringSubmatch(path.Base(name))
		number, _ := strconv.Atoi(parts[1]) // it is digits
		backups = append(backups, complete{number, runID(parts[2])})
	}
	slices.SortFunc(backups, func(a, b complete) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.run, b.run)) })
	return backups, err
}

func (a *Archive) manifestOf(ctx context.Context, c complete) (manifest, error) {
	m, err := a.readManifest(ctx, c.run.in(manifestsFolder))
	if err == nil && m.Run != c.run {
		err = fmt.Errorf("%w: its manifest is another backup's", codec.ErrDamaged)
	}
	if err != nil {
		return m, fmt.Errorf("backup %d: %w", c.number, err)
	}
	return m, nil
}

// List describes the backups, oldest first. With an error it still returns those that it could read.
func (a *Archive) List(ctx context.Context) (infos []Info, failure error) {
	backups, failure := a.completed(ctx)
	for _, c := range backups {
		if m, err := a.manifestOf(ctx, c); err != nil {
			failure = cmp.Or(failure, err)
		} else {
			infos = append(infos, m.Info)
		}
	}
	return infos, failure
}

// Backup is a complete backup in an archive.
type Backup struct {
	Info
	archive  *Archive
	manifest manifest
}

// Open finds the backup with a number, or the Newest.
func (a *Archive) Open(ctx context.Context, number int) (*Backup, error) {
	backups, err := a.completed(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range slices.Backward(backups) {
		if number == c.number || number == Newest {
			m, err := a.manifestOf(ctx, c)
			return &Backup{m.Info, a, m}, err
		}
	}
	if len(backups) == 0 {
		return nil, fmt.Errorf("%w: %s holds no complete one", ErrNoBackup, a.store)
	}
	return nil, fmt.Errorf("%w as %d in %s; `penstock backup list` shows those there are", ErrNoBackup, number, a.store)
}

// sizes is the sizes of an archive's files, by name.
type sizes map[string]int64

func (a *Archive) list(ctx context.Context, folder string, wanted *regexp.Regexp) (sizes, error) {
	found := sizes{}
	for info, err := range a.store.List(ctx, folder) {
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", a.store, err)
		}
		if wanted.MatchString(path.Base(info.Name)) {
			found[info.Name] = info.Size
		}
	}
	return found, nil
}

func (a *Archive) read(ctx context.Context, name string, use func(io.Reader) error) error {
	r, err := a.store.Open(ctx, name, 0)
	if err == nil {
		defer r.Close()
		err = use(r)
	}
	if err != nil {
		return fmt.Errorf("%s in %s: %w", name, a.store, err)
	}
	return nil
}

func (a *Archive) put(ctx context.Context, name string, fill func(io.Writer) error) error {
	if err := a.store.Put(ctx, name, fill); err != nil {
		return fmt.Errorf("write to %s: %w", a.store, err)
	}
	return nil
}

func (a *Archive) putEmpty(ctx context.Context, name string) error {
	return a.put(ctx, name, func(io.Writer) error { return nil })
}

func (a *Archive) deleteAll(ctx context.Context, doomed sizes) error {
	return inParallel(ctx, slices.Collect(maps.Keys(doomed)), func(ctx context.Context, name *string) error {
		if err := a.store.Delete(ctx, *name); err != nil {
			return fmt.Errorf("delete from %s: %w", a.store, err)
		}
		return nil
	})
}

// inParallel does a job for each item, and stops at the first failure.
func inParallel[T any](ctx context.Context, items []T, job func(context.Context, *T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for i := 0; i < len(items) && running.Err() == nil; i++ {
		group.Go(func() error { return job(running, &items[i]) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}
