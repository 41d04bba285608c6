package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	if e.memory != nil {
		c.meter.Hits.Add(1)
	} else {
		c.meter.Misses.Add(1)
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

// removeCopies clears a folder of the plain copies that a broker left there before it moved to a sealed store.
func removeCopies(folder string) error {
	found, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range found {
		if _, ours := Table.parseName(strings.TrimSuffix(file.Name(), partialSuffix)); ours {
			err = errors.Join(err, os.Remove(filepath.Join(folder, file.Name())))
		}
	}
	return err
}

func pathOfOpen(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }
