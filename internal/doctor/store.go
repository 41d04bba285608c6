package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	flushBytes, flushes, overlap = 4 << 20, 32, 3
	slowBytesPerSecond           = 50e6
	lowFreeBytes                 = 10 << 30
)

// scratchNear makes a folder on the file system that a path is on, or would be. The caller removes it.
func scratchNear(path string) (string, error) {
	for _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && path != filepath.Dir(path); _, err = os.Stat(path) {
		path = filepath.Dir(path)
	}
	return os.MkdirTemp(path, "penstock-doctor-")
}

// bench writes to a store as the log does, under names of its own.
type bench struct {
	store.Store
	prefix  string
	segment store.Segment // nil for objects
	pool    *buffer.Pool
	block   []byte
	names   []string

	reserveBytes int64
}

func (r Report) checkStore(ctx context.Context, c server.Config) {
	const advice = "check --store or --data, and that the broker's user may write there"
	location := c.StoreURL
	if !strings.Contains(location, "://") {
		scratch, err := scratchNear(cmp.Or(location, c.DataDir))
		if r.fails("store", err, advice) {
			return
		}
		defer os.RemoveAll(scratch)
		location = scratch
		r.checkFileSystem(scratch)
	}
	opened, err := ground.OpenStore(ctx, location, "")
	if r.fails("store", err, advice) {
		return
	}
	pool := buffer.NewPool((1+overlap)*flushBytes, func() bool { return false })
	defer pool.Close()
	memory := pool.Take(flushBytes)
	defer memory.Release()
	b := &bench{Store: opened, pool: pool, prefix: "doctor/" + rand.Text(), block: memory.Bytes, reserveBytes: c.ReserveBytes}
	rand.Read(b.block)
	r.fails("store", errors.Join(r.measureStore(ctx, b), b.clear(context.WithoutCancel(ctx))), advice)
}

func (r Report) measureStore(ctx context.Context, b *bench) (err error) {
	slow, advice := 500*time.Millisecond, "use a store in the brokers' own region; each acknowledgement waits for an upload"
	if dir, isDir := b.Store.(store.Directory); isDir {
		slow, advice, b.names = 10*time.Millisecond, "use an SSD, or storage with a protected write cache; each acknowledgement waits for a sync", []string{b.prefix}
		if b.segment, err = dir.CreateSegment(ctx, b.prefix, (flushes+1)*flushBytes); err != nil {
			return err
		}
	}
	median, longest, err := timings(func(try int) error { return b.write(ctx, b.claim(try), int64(try)*store.Alignment, store.Alignment) })
	if err != nil {
		return err
	}
	r.judge(verdictOf(median > slow, median > 20*slow), "store sync", advice, "%s at the median, and %s at worst", median, longest)

	names := make([]string, flushes)
	for i := range names {
		names[i] = b.claim(len(b.names))
	}
	for _, step := range []struct {
		check string
		do    func(name string, position int64) error
	}{
		{"store write", func(name string, position int64) error { return b.write(ctx, name, position, flushBytes) }},
		{"store read", func(name string, position int64) error { return b.readBack(ctx, name, position) }},
	} {
		var group errgroup.Group
		group.SetLimit(overlap)
		began := time.Now()
		for i, name := range names {
			group.Go(func() error { return step.do(name, int64(i+1)*flushBytes) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		rate := flushes * flushBytes / time.Since(began).Seconds()
		r.judge(verdictOf(rate < slowBytesPerSecond, false), step.check, "that bounds a broker's throughput; use faster storage if you need more", "%.0f MB/s", rate/1e6)
	}
	space, err := b.Space()
	if err == nil && space.TotalBytes > 0 {
		r.judgeSpace(space.FreeBytes, space.TotalBytes, b.reserveBytes)
	}
	return err
}

func (r Report) judgeSpace(free, total, reserve int64) {
	r.judge(verdictOf(free < min(lowFreeBytes, total/2) || free < total/10, free < max(reserve, total/100)), "store space",
		"add space or shorten a retention; produce is refused below --reserve", "%s free of %s", render.Bytes(free), render.Bytes(total))
}

// claim returns the file for a write.
func (b *bench) claim(number int) string {
	if b.segment != nil {
		return b.prefix
	}
	b.names = append(b.names, fmt.Sprint(b.prefix, "-", number))
	return b.names[len(b.names)-1]
}

func (b *bench) write(ctx context.Context, name string, position int64, size int) error {
	if b.segment == nil {
		return b.Store.(store.Objects).PutBuffers(ctx, name, [][]byte{b.block[:size]})
	}
	return cmp.Or(b.segment.WriteAt([][]byte{b.block[:size]}, position), b.segment.Sync())
}

func (b *bench) readBack(ctx context.Context, name string, position int64) error {
	if b.segment == nil {
		position = 0
	}
	into := b.pool.Take(flushBytes)
	defer into.Release()
	if _, err := b.ReadAt(ctx, name, into.Bytes, position); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if !bytes.Equal(into.Bytes, b.block) {
		return errors.New("it gave back other bytes than were written")
	}
	return nil
}

func (b *bench) clear(ctx context.Context) (err error) {
	if b.segment != nil {
		err = b.segment.Close(0)
	}
	for _, name := range b.names {
		err = cmp.Or(err, b.Delete(ctx, name))
	}
	return err
}
