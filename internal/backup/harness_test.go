package backup

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// site is a catalog and a store. Once started, it is also a Broker.
type site struct {
	t       *testing.T
	catalog *catalogtest.Faulty
	store   *storetest.Faulty

	files  *files.Manager
	source *Source
	// beforeRange, if set, runs ahead of each request for bytes.
	beforeRange func(name string) error
	sentBytes   atomic.Int64
}

func newSite(t *testing.T) *site {
	return &site{t: t, catalog: &catalogtest.Faulty{Catalog: catalogtest.New(t)}, store: storetest.NewFaulty(storetest.New(t))}
}

func (s *site) tryStart() (err error) {
	if s.files, err = files.Open(s.t.Context(), files.Config{Catalog: s.catalog, Store: s.store, Interval: time.Hour, ReserveBytes: 1}); err != nil {
		return err
	}
	manager := s.files
	s.t.Cleanup(func() { _ = manager.Close(context.Background()) })
	s.source = NewSource(SourceConfig{Catalog: s.catalog, Store: s.store, Files: s.files, TempDir: s.t.TempDir(), Version: "test"})
	return nil
}

func (s *site) start() *site {
	s.t.Helper()
	check.OK(s.t, s.tryStart())
	return s
}

// served is a response, which is over once it is closed.
type served struct {
	*io.PipeReader
	cancel context.CancelFunc
	done   chan struct{}
}

func serve(ctx context.Context, write func(context.Context, io.Writer) error) served {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	s := served{r, cancel, make(chan struct{})}
	go func() {
		defer close(s.done)
		w.CloseWithError(write(ctx, w))
	}()
	return s
}

func (s served) Close() error {
	s.cancel()
	defer func() { <-s.done }()
	return s.PipeReader.Close()
}

func (s *site) Snapshot(ctx context.Context) (io.ReadCloser, error) {
	return serve(ctx, s.source.WriteSnapshot), nil
}

func (s *site) FileRange(ctx context.Context, name string, position, size int64) (io.ReadCloser, error) {
	if s.beforeRange != nil {
		if err := s.beforeRange(name); err != nil {
			return nil, err
		}
	}
	s.sentBytes.Add(size)
	return serve(ctx, func(ctx context.Context, w io.Writer) error { return s.source.WriteRange(ctx, w, name, position, size) }), nil
}

func (s *site) commit(change func(*files.Change)) {
	check.Must(s.files.Update(s.t.Context(), nil, func(_ catalog.Reader, c *files.Change) error {
		change(c)
		return nil
	}))
}

const fileBytes = 1000

func content(seed byte, size int) []byte {
	data := make([]byte, size)
	check.Must(rand.NewChaCha8([32]byte{seed}).Read(data))
	return data
}

// add commits a file, and a key that stands for whatever refers to it.
func (s *site) add(seed byte) files.File {
	f := check.Must(s.files.Write(s.t.Context(), files.Table, storetest.Fill(content(seed, fileBytes))))
	s.commit(func(c *files.Change) {
		c.Add(f)
		c.Put("x/\x00\xff"+f.Name(), []byte{seed})
	})
	return f
}

func (s *site) remove(f files.File) {
	s.commit(func(c *files.Change) {
		c.Remove(f)
		c.Delete("x/\x00\xff" + f.Name())
	})
}

func (s *site) sweep() {
	s.t.Helper()
	check.OK(s.t, s.files.Sweep(s.t.Context()))
}

// state is what a restore must reproduce: the services' keys, and the recorded bytes.
func (s *site) state() map[string]string {
	state := map[string]string{}
	for _, e := range check.Must(s.catalog.Scan(s.t.Context(), catalog.Prefix("x/"))) {
		state[e.Key] = string(e.Value)
	}
	for u, err := range files.Live(s.t.Context(), s.catalog) {
		if check.OK(s.t, err); u.Live > 0 {
			name := u.Kind.Name(u.ID)
			state[name] = string(check.Must(os.ReadFile(s.store.Path(name)))[:u.Size])
		}
	}
	return state
}

func (s *site) expect(want map[string]string) {
	s.t.Helper()
	got := s.state()
	check.Equal(s.t, "keys and files", len(got), len(want))
	for name := range want {
		check.Equal(s.t, name+" is as it was", got[name] == want[name], true)
	}
}

// shelf is where backups go.
type shelf struct {
	t     *testing.T
	store *storetest.Faulty
}

func newShelf(t *testing.T) *shelf { return &shelf{t, storetest.NewFaulty(storetest.New(t))} }

func (s *shelf) archive() *Archive { return check.Must(OpenArchive(s.t.Context(), s.store)) }

func (s *shelf) tryTake(from Broker, options Options) (Info, error) {
	return s.archive().Take(s.t.Context(), from, options, new(Progress))
}

func (s *shelf) take(from Broker, options Options) Info {
	s.t.Helper()
	info, err := s.tryTake(from, options)
	check.OK(s.t, err)
	return info
}

func (s *shelf) open(number int) *Backup { return check.Must(s.archive().Open(s.t.Context(), number)) }

func (s *shelf) tryRestore(number int, to *site) error {
	_, err := s.open(number).Restore(s.t.Context(), to.catalog, to.store, new(Progress))
	return err
}

func (s *shelf) restore(number int) *site {
	s.t.Helper()
	to := newSite(s.t)
	check.OK(s.t, s.tryRestore(number, to))
	return to
}

func (s *shelf) numbers() (numbers []int) {
	for _, info := range check.Must(s.archive().List(s.t.Context())) {
		numbers = append(numbers, info.Number)
	}
	return numbers
}

func (s *shelf) count(folder string) int { return len(storetest.Sizes(s.t, s.store, folder)) }

// path returns where a backup keeps its manifest, its keys or its last piece.
func (s *shelf) path(number int, folder string) string {
	m := s.open(number).manifest
	if folder != piecesFolder {
		return s.store.Path(m.Run.in(folder))
	}
	f := m.Files[len(m.Files)-1]
	return s.store.Path(f.pieceName(f.Pieces[len(f.Pieces)-1]))
}

func flipBit(t *testing.T, path string) {
	data := check.Must(os.ReadFile(path))
	data[len(data)/2] ^= 1
	check.OK(t, os.WriteFile(path, data, 0o600))
}
