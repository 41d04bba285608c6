package ground

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/seal"
)

// Inspect checks that a catalog, a store and the keys belong together, and reports whether no broker has used them yet.
// It does not open a data folder's own catalog, which that would write to.
func Inspect(ctx context.Context, keys *seal.Keys, catalogURL, storeURL, dataDir string, logger *slog.Logger) (unused bool, _ error) {
	location := cmp.Or(storeURL, filepath.Join(dataDir, storeFolder))
	if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) && !strings.Contains(location, "://") {
		empty, err := os.MkdirTemp("", "penstock-missing-store-")
		if err != nil {
			return false, err
		}
		defer os.RemoveAll(empty)
		location = empty
	}
	s, err := OpenStore(ctx, location, "")
	if err != nil {
		return false, err
	}
	if catalogURL == "" {
		if unused, err = files.StoreUnused(ctx, s); err == nil && unused == HasCatalog(dataDir) {
			err = fmt.Errorf("%w: only one of them has been used; are --data and --store right, and mounted?", files.ErrMismatch)
		}
		return unused, cmp.Or(err, keys.CheckStore(ctx, s, files.IdentityFolder))
	}
	c, err := OpenCatalog(ctx, catalogURL, dataDir, logger)
	if err != nil {
		return false, err
	}
	defer c.Close()
	if err := checkKeys(ctx, keys, c, s); err != nil {
		return false, err
	}
	if unused, err = files.Unused(ctx, keys.Catalog(c), s); unused || err != nil {
		return unused, err
	}
	return false, files.CheckPair(ctx, keys.Catalog(c), s)
}
