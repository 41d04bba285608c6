package seal

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/penstock-io/penstock/internal/store"
)

const (
	// streamChunks is how many chunks a stream moves at once.
	streamChunks = 64
	// maxWriteChunks is the same for a segment. They are still in the processor's cache when they go to the disk.
	maxWriteChunks = 256
)

// Store returns a store that keeps its files sealed in another, and is a
// store.Directory or a store.Objects as that one is. With no keys it returns the other.
func (k *Keys) Store(inner store.Store) store.Store {
	if k == nil {
		return inner
	}
	sealed := &sealedStore{inner, k}
	switch inner := inner.(type) {
	case store.Directory:
		return &directory{sealed, inner}
	case store.Objects:
		return &objects{sealed, inner}
	}
	return sealed
}

// sealedStore embeds nothing, so that no new method of a store can pass plain bytes through unnoticed.
type sealedStore struct {
	inner store.Store
	keys  *Keys
}

func (s *sealedStore) Sealed() bool                { return true }
func (s *sealedStore) String() string              { return s.inner.String() }
func (s *sealedStore) Space() (store.Space, error) { return s.inner.Space() }

func (s *sealedStore) Delete(ctx context.Context, name string) error {
	return s.inner.Delete(ctx, name)
}

func (s *sealedStore) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		for info, err := range s.inner.List(ctx, folder) {
			if info.Size = plainSize(info.Size); !yield(info, err) {
				return
			}
		}
	}
}

func (s *sealedStore) Put(ctx context.Context, name string, fill func(io.Writer) error) error {
	return s.inner.Put(ctx, name, s.sealing(name, fill))
}

func (s *sealedStore) Replace(ctx context.Context, name string, fill func(io.Writer) error) error {
	return s.inner.Replace(ctx, name, s.sealing(name, fill))
}

// sealing returns a fill that seals what another writes, with a new key each time it is called.
func (s *sealedStore) sealing(name string, fill func(io.Writer) error) func(io.Writer) error {
	return func(to io.Writer) error {
		w := &writer{sealer: newSealer(s.keys.fresh(filePurpose(name)), 0, streamChunks), to: to}
		defer w.release()
		if err := fill(w); err != nil {
			return err
		}
		w.finish()
		w.drain()
		return w.failed
	}
}

type writer struct {
	sealer
	to     io.Writer
	failed error
}

func (w *writer) Write(p []byte) (int, error) {
	rest := p
	for len(rest) > 0 && w.failed == nil {
		if rest = w.add(rest); w.full() {
			w.drain()
		}
	}
	return len(p) - len(rest), w.failed
}

func (w *writer) drain() {
	if w.failed == nil {
		_, w.failed = w.to.Write(w.take())
	}
}

type objects struct {
	*sealedStore
	inner store.Objects
}

func (o *objects) PutBuffers(ctx context.Context, name string, buffers [][]byte) error {
	s := newSealer(o.keys.fresh(filePurpose(name)), 0, chunksFor(totalBytes(buffers)))
	defer s.release()
	for _, b := range buffers {
		s.add(b)
	}
	s.finish()
	return o.inner.PutBuffers(ctx, name, s.asBuffers(s.take()))
}

func totalBytes(buffers [][]byte) (total int64) {
	for _, b := range buffers {
		total += int64(len(b))
	}
	return total
}

type directory struct {
	*sealedStore
	inner store.Directory
}

func (d *directory) Path(name string) string { return d.inner.Path(name) }
func (d *directory) BlockBytes() int         { return plainChunkBytes }

func (d *directory) CreateSegment(ctx context.Context, name string, sizeHint int64) (store.Segment, error) {
	inner, err := d.inner.CreateSegment(ctx, name, chunksFor(sizeHint)*chunkBytes)
	if err != nil {
		return nil, err
	}
	return &segment{inner, d.keys.fresh(filePurpose(name))}, nil
}

type segment struct {
	inner store.Segment
	key   *derived
}

// WriteAt takes buffers of any length, and pads the last block.
func (g *segment) WriteAt(buffers [][]byte, position int64) error {
	if position%plainChunkBytes != 0 {
		return fmt.Errorf("byte %d of a sealed segment is not the start of a block", position)
	}
	s := newSealer(g.key, position/plainChunkBytes, min(chunksFor(totalBytes(buffers)), maxWriteChunks))
	defer s.release()
	for _, rest := range buffers {
		for rest = s.add(rest); len(rest) > 0; rest = s.add(rest) {
			if err := g.drain(&s); err != nil {
				return err
			}
		}
	}
	s.pad()
	return g.drain(&s)
}

func (g *segment) drain(s *sealer) error {
	chunks := s.take()
	if len(chunks) == 0 {
		return nil
	}
	return g.inner.WriteAt(s.asBuffers(chunks), s.index*chunkBytes-int64(len(chunks)))
}

func (g *segment) Sync() error { return g.inner.Sync() }

func (g *segment) Close(size int64) error { return g.inner.Close(chunksFor(size) * chunkBytes) }
