// Package ground opens the catalog and the store that a broker's settings name.
package ground

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/pebble"
	"github.com/penstock-io/penstock/internal/catalog/postgres"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
	"github.com/penstock-io/penstock/internal/store/s3"
)

// What a data folder holds.
const (
	lockFile      = "lock"
	catalogFolder = "catalog"
	storeFolder   = "store"
)

// Lock creates the data folder if need be, and keeps other brokers out of it until the file is closed.
func Lock(folder string) (*os.File, error) {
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

// OpenCatalog opens the catalog at a URL, or with none the one in the data folder.
func OpenCatalog(ctx context.Context, url, dataDir string, logger *slog.Logger) (catalog.Catalog, error) {
	if strings.HasPrefix(url, "postgres://") || strings.HasPrefix(url, "postgresql://") {
		return postgres.Open(ctx, url, postgres.Options{Logger: logger})
	} else if url != "" {
		return nil, errors.New("--catalog must be a URL such as postgres://USER@HOST/DATABASE")
	}
	folder := filepath.Join(dataDir, catalogFolder)
	if err := dir.MakeFolder(folder); err != nil {
		return nil, err
	}
	return pebble.Open(folder, pebble.Options{Logger: logger})
}

// HasCatalog reports whether a data folder has a catalog of its own.
func HasCatalog(dataDir string) bool {
	_, err := os.Stat(filepath.Join(dataDir, catalogFolder))
	return !errors.Is(err, fs.ErrNotExist)
}

// OpenStore opens the store at a URL or a path, or with none the one in the data folder.
func OpenStore(ctx context.Context, url, dataDir string) (store.Store, error) {
	switch {
	case url == "":
		return dir.Open(filepath.Join(dataDir, storeFolder))
	case strings.Contains(url, "://") && strings.Contains(url, "@"): // logs and errors quote a store's URL
		return nil, errors.New("a store's URL cannot hold a user or a password; S3 takes them from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case s3.IsURL(url):
		return s3.Open(ctx, url, s3.Options{})
	case strings.Contains(url, "://"):
		return nil, fmt.Errorf("--store must be a directory or s3://BUCKET/PREFIX, not %s", url)
	}
	return dir.Open(url)
}
