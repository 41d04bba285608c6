package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/pebble"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
)

// What a data folder holds.
const (
	lockFile      = "lock"
	catalogFolder = "catalog"
	storeFolder   = "store"
	spillFolder   = "spill"
)

// lockData creates the data folder if need be, and keeps other brokers out of it until the file is closed.
func lockData(folder string) (*os.File, error) {
	err := dir.MakeFolder(folder)
	var lock *os.File
	if err == nil {
		lock, err = os.OpenFile(filepath.Join(folder, lockFile), os.O_RDWR|os.O_CREATE, 0o640)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write to the data folder %s: %w; choose another with --data", folder, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return lock, nil
	}
	_ = lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("the data folder %s is in use by another Penstock; stop that one, or choose another with --data", folder)
	}
	return nil, fmt.Errorf("cannot lock the data folder %s: %w", folder, err)
}

func (c Config) openCatalog() (catalog.Catalog, error) {
	folder := filepath.Join(c.DataDir, catalogFolder)
	if err := dir.MakeFolder(folder); err != nil {
		return nil, err
	}
	return pebble.Open(folder, pebble.Options{Logger: c.Logger})
}

func (c Config) openStore() (store.Store, error) {
	switch {
	case c.StoreURL == "":
		return dir.Open(filepath.Join(c.DataDir, storeFolder))
	case strings.Contains(c.StoreURL, "://"):
		return nil, fmt.Errorf("--store must be a directory, not %s", c.StoreURL)
	}
	return dir.Open(c.StoreURL)
}
