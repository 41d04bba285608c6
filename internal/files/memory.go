package files

import (
	"context"
	"errors"
	"fmt"
	"os"
)

const (
	// defaultMemoryCacheBytes bounds the copies of a sealed store's files when Config.CacheBytes is zero.
	defaultMemoryCacheBytes = 1 << 30
	// maxMemoryFiles is how many of them are kept while some are idle. Each holds a file descriptor.
	maxMemoryFiles = 4096
)

// pathInMemory returns the path of a copy that is on no disk. Nothing can
// change such a copy, so it is checked only as it arrives.
func (c *cache) pathInMemory(ctx context.Context, e *entry, f File) (string, error) {
	if e.memory == nil {
		file, err := createInMemory(f.ID.String())
		if err != nil {
			return "", fmt.Errorf("hold %s in memory: %w", f.Name(), err)
		}
		if err = c.fetch(ctx, file, f); err == nil {
			err = freeze(file)
		}
		if err != nil {
			return "", errors.Join(err, file.Close())
		}
		e.memory = file
	}
	return pathOfOpen(e.memory), nil
}

func pathOfOpen(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }
