package decode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// A cache starts afresh at about maxCacheBytes, going by these estimates.
const (
	maxCacheBytes = 128 << 20

	bytesPerSchema   = 4 << 10
	bytesPerTextByte = 16
	bytesPerType     = 200
)

// cache has the schemas that a decoder has met. An id never changes its meaning, so nothing expires.
type cache struct {
	source  registry.Source
	entries sync.Map // from registry.Key to compiled
	bytes   atomic.Int64
	guesses guesses
}

// compiled is a codec, or why its schema will never have one.
type compiled struct {
	codec codec
	err   error
}

func (c *cache) get(ctx context.Context, key registry.Key) (codec, error) {
	if entry, ok := c.entries.Load(key); ok {
		return entry.(compiled).codec, entry.(compiled).err
	}
	if c.guesses.spent(key, time.Now()) {
		return nil, undecodable(fmt.Errorf("%w for many recent messages, so %v was not looked up", expand.ErrUnknownSchema, key))
	}
	var entry compiled
	source, err := c.source.Resolve(ctx, key)
	if err == nil {
		entry.codec, err = compile(source)
	}
	switch {
	case errors.Is(err, registry.ErrSchemaNotFound):
		c.guesses.missed(key, time.Now())
		return nil, undecodable(fmt.Errorf("%w %v", expand.ErrUnknownSchema, key))
	case errors.Is(err, schema.ErrInvalid):
		entry.err = undecodable(fmt.Errorf("schema %v: %w", key, err))
	case err != nil:
		return nil, fmt.Errorf("get schema %v: %w", key, err)
	}
	c.charge(bytesPerSchema + bytesPerTextByte*source.Bytes())
	first, _ := c.entries.LoadOrStore(key, entry)
	return first.(compiled).codec, first.(compiled).err
}

func (c *cache) charge(bytes int) {
	if c.bytes.Add(int64(bytes)) > maxCacheBytes {
		c.entries.Clear()
		c.bytes.Store(int64(bytes))
	}
}
