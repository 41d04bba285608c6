package log

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
)

// maxCachedExtents bounds each of the block cache's two generations.
const maxCachedExtents = 128 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// block points to a list of extents in an index file.
type block struct {
	location
	bytes    int64
	checksum uint32
}

func encodeBlock(extents []extent) []byte {
	w := codec.NewWriter(format, 24*len(extents))
	encodeExtents(&w, extents)
	return w
}

func (b block) read(ctx context.Context, from store.Store) ([]extent, error) {
	data := make([]byte, b.bytes)
	n, err := from.ReadAt(ctx, files.Index.Name(b.file), data, b.position)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, b.failed(err)
	}
	if crc32.Checksum(data[:n], castagnoli) != b.checksum {
		return nil, b.failed(codec.ErrDamaged)
	}
	r := codec.NewReader(data, format)
	extents := decodeExtents(r)
	if err := r.Close(); err != nil {
		return nil, b.failed(err)
	}
	return extents, nil
}

func (b block) failed(err error) error {
	return fmt.Errorf("%w: the block at byte %d of %s: %w", ErrStorage, b.position, files.Index.Name(b.file), err)
}

// blockCache keeps the blocks used lately. When the newer generation is full
// it becomes the older one, and what the older one alone held is dropped.
type blockCache struct {
	mu           sync.Mutex
	newer, older map[block][]extent
	extents      int // in newer
}

func (c *blockCache) read(ctx context.Context, from store.Store, b block) (_ []extent, err error) {
	c.mu.Lock()
	extents, fresh := c.newer[b]
	if !fresh {
		extents = c.older[b]
	}
	c.mu.Unlock()
	if fresh {
		return extents, nil
	}
	if extents == nil {
		if extents, err = b.read(ctx, from); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newer == nil || c.extents > maxCachedExtents {
		c.newer, c.older, c.extents = map[block][]extent{}, c.newer, 0
	}
	c.newer[b] = extents
	c.extents += len(extents)
	return extents, nil
}
