package backup

import (
	"bufio"
	"io"
	"os"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
)

func TestOnlyRangesOfStoredFilesAreServed(t *testing.T) {
	s := newSite(t).start()
	f := s.add(1)
	for _, tc := range []struct {
		name           string
		position, size int64
		want           error
	}{
		{f.Name(), 1, fileBytes - 1, nil},
		{f.Name(), 1, fileBytes, codec.ErrDamaged},
		{f.Name(), -1, 1, ErrBadRange},
		{f.Name(), 0, 0, ErrBadRange},
		{"../" + f.Name(), 0, 1, ErrBadRange},
		{"tables/notes.parquet", 0, 1, ErrBadRange},
		{files.Segment.Name(f.ID), 0, 1, store.ErrNotFound},
	} {
		check.Is(t, s.source.WriteRange(t.Context(), io.Discard, tc.name, tc.position, tc.size), tc.want)
	}
}

// hold opens a snapshot and reads its header.
func (s *site) hold() io.Reader {
	snapshot := check.Must(s.Snapshot(s.t.Context()))
	s.t.Cleanup(func() { _ = snapshot.Close() })
	body := bufio.NewReader(snapshot)
	check.Must(readHeader(body))
	return body
}

func TestSnapshotsAreBounded(t *testing.T) {
	s := newSite(t).start()
	for range maxOpenSnapshots {
		s.hold()
	}
	check.Is(t, s.source.WriteSnapshot(t.Context(), io.Discard), ErrBusy)
}

func TestASnapshotLetsItsFilesGo(t *testing.T) {
	for name, cause := range map[string]func(*site){
		"when the broker stops": func(s *site) { s.source.Close() },
		"when space is short": func(s *site) {
			s.store.SetSpace(func() store.Space { return store.Space{TotalBytes: 1} })
			check.Is(t, s.files.MeasureRoom(), store.ErrFull)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).start()
			f := s.add(1)
			body := s.hold()
			s.remove(f)
			cause(s)
			check.Must(io.Copy(io.Discard, body))
			s.sweep()
			_, err := os.Stat(s.store.Path(f.Name()))
			check.Is(t, err, os.ErrNotExist)
		})
	}
}

func TestOnlyRecentSnapshotsAreRemembered(t *testing.T) {
	s := newSite(t).start()
	var b catalog.Batch
	for range rememberedSnapshots {
		b.Put(snapshotPrefix+string(newRunID(time.Time{})), []byte{byte(format)})
	}
	check.Must(s.catalog.Commit(t.Context(), &b))
	s.add(1)
	to := newShelf(t)
	to.take(s, Options{})
	check.Equal(t, "bytes copied again", to.take(s, Options{}).NewBytes, 0)
	check.Equal(t, "keys", len(check.Must(s.catalog.Scan(t.Context(), catalog.Prefix(snapshotPrefix)))), rememberedSnapshots)
}

func TestACatalogThatIsBehindIsNotBackedUp(t *testing.T) {
	s := newSite(t).start()
	check.OK(t, s.store.Put(t.Context(), files.Table.Name(files.ID{Writer: 9}), func(io.Writer) error { return nil }))
	check.Is(t, s.files.Sweep(t.Context()), files.ErrCatalogBehind)
	_, err := newShelf(t).tryTake(s, Options{})
	check.Is(t, err, files.ErrCatalogBehind)
}
