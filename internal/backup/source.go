package backup

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	// The catalog has a key b/RUN for each of its recent snapshots.
	snapshotPrefix      = "b/"
	rememberedSnapshots = 4096

	maxOpenSnapshots  = 4
	heartbeatInterval = 2 * time.Second
)

var (
	// ErrBusy means that a broker is serving as many backups as it will.
	ErrBusy = fmt.Errorf("this broker is serving %d backups already", maxOpenSnapshots)
	// ErrBadRange means that a request names no part of any file.
	ErrBadRange = errors.New("that is not a range of a stored file")
)

// header is the first line of a snapshot. The keys follow it.
type header struct {
	Format  codec.Format `json:"format"`
	Run     runID        `json:"run"`
	Cluster string       `json:"cluster"`
	Time    time.Time    `json:"time"`
	Version string       `json:"version"`
	// Sealed says that the cluster encrypts its data. What it sends is plain all the same.
	Sealed bool `json:"sealed,omitempty"`
	// Earlier lists snapshots of this very history. A machine that was rolled
	// back gives old names to new bytes, but has forgotten the snapshots that saw the old ones.
	Earlier []runID `json:"earlier"`
	Keys    digest  `json:"keys"`
	Files   []file  `json:"files"`
}

// SourceConfig is what a Source serves.
type SourceConfig struct {
	Catalog catalog.Catalog
	Store   store.Store
	Files   *files.Manager
	TempDir string // holds a snapshot's keys while they are sent
	Version string
}

// Source is a broker's side of a backup.
type Source struct {
	config SourceConfig
	open   chan struct{} // a slot for each snapshot
	closed context.Context
	close  context.CancelFunc
}

// NewSource returns a source that serves until Close.
func NewSource(config SourceConfig) *Source {
	s := &Source{config: config, open: make(chan struct{}, maxOpenSnapshots)}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

// Close stops keeping the snapshots' files, so that the broker can stop.
func (s *Source) Close() { s.close() }

// WriteSnapshot writes a snapshot, and then keeps its files from deletion until
// ctx ends or w fails. It lets them go sooner if the store runs short of space.
// Meanwhile it writes empty lines, so that the connection is never idle.
func (s *Source) WriteSnapshot(ctx context.Context, w io.Writer) error {
	select {
	case s.open <- struct{}{}:
		defer func() { <-s.open }()
	default:
		return ErrBusy
	}
	defer s.config.Files.Pin()()
	if err := s.send(ctx, w); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.closed.Done():
			return nil
		case <-time.After(heartbeatInterval):
		}
		if _, err := io.WriteString(w, "\n"); err != nil || s.config.Files.LowOnSpace() {
			return err
		}
	}
}

// send goes by way of a file, so that a slow reader cannot keep the catalog's snapshot open.
func (s *Source) send(ctx context.Context, w io.Writer) error {
	keys, err := seal.NewScratch(s.config.TempDir)
	if err != nil {
		return err
	}
	defer keys.Close()
	var h header
	err = s.config.Catalog.View(ctx, func(r catalog.Reader) error {
		h, err = s.capture(ctx, r, io.NewOffsetWriter(keys, 0))
		return err
	})
	if err != nil {
		return err
	}
	if err := s.remember(ctx, h); err != nil {
		return err
	}
	if err := json.NewEncoder(w).Encode(h); err != nil {
		return err
	}
	return h.Keys.copyChecked(w, io.NewSectionReader(keys, 0, h.Keys.Size))
}

func (s *Source) capture(ctx context.Context, r catalog.Reader, keys io.Writer) (header, error) {
	now := time.Now().UTC()
	h := header{Format: format, Run: newRunID(now), Cluster: s.config.Files.ClusterID(), Time: now, Version: s.config.Version}
	h.Sealed = s.config.Store.Sealed()
	// Such backups would push out the ones that have what the catalog lost.
	if err := files.CheckBehind(ctx, r); err != nil {
		return h, err
	}
	for e, err := range catalog.Walk(ctx, r, catalog.Prefix(snapshotPrefix)) {
		if err != nil {
			return h, err
		}
		h.Earlier = append(h.Earlier, runID(strings.TrimPrefix(e.Key, snapshotPrefix)))
	}
	for u, err := range files.Live(ctx, r) {
		if err != nil {
			return h, err
		}
		if u.Live > 0 {
			h.Files = append(h.Files, file{Name: u.Kind.Name(u.ID), Size: u.Size})
		}
	}
	buffered := bufio.NewWriterSize(io.MultiWriter(keys, &h.Keys), copyBufferBytes)
	if err := writeKeys(ctx, buffered, r); err != nil {
		return h, err
	}
	err := buffered.Flush()
	return h, err
}

// remember comes after the snapshot, so a catalog that has its key has all that it saw.
func (s *Source) remember(ctx context.Context, h header) error {
	var b catalog.Batch
	b.Put(snapshotPrefix+string(h.Run), []byte{byte(format)})
	for _, run := range h.Earlier[:max(0, len(h.Earlier)+1-rememberedSnapshots)] {
		b.Delete(snapshotPrefix + string(run))
	}
	_, err := s.config.Catalog.Commit(ctx, &b)
	return err
}

func (s *Source) openFile(ctx context.Context, name string, position int64) (io.ReadCloser, error) {
	if files.Segment.Has(name) {
		return seal.OpenSegment(ctx, s.config.Store, name, position)
	}
	return s.config.Store.Open(ctx, name, position)
}

// WriteRange writes size bytes of a file, and then their CRC-32C. It needs no
// snapshot of this broker's own, since every broker honours a pin.
func (s *Source) WriteRange(ctx context.Context, w io.Writer, name string, position, size int64) error {
	if !files.IsName(name) || position < 0 || size <= 0 {
		return ErrBadRange
	}
	from, err := s.openFile(ctx, name, position)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	defer from.Close()
	sent, err := copyUpTo(w, from, size)
	if err != nil {
		return fmt.Errorf("send %s: %w", name, err)
	}
	if sent.Size < size {
		return fmt.Errorf("%s: %w: it ends before byte %d", name, codec.ErrDamaged, position+size)
	}
	return binary.Write(w, binary.BigEndian, sent.Checksum)
}
