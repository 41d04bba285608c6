package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/seal"
)

func TestCopiesOfSealedFilesStayInBoundedMemory(t *testing.T) {
	g, folder := newGround(t), t.TempDir()
	check.OK(t, os.WriteFile(filepath.Join(folder, ID{Writer: 7}.String()+".parquet"), []byte("from a plain cluster"), 0o600))
	keys := check.Must(seal.ParseKeys("keys", strings.Repeat("ab", 32)))
	b := &caching{broker: g.start(func(cfg *Config) {
		cfg.Store, cfg.CacheDir, cfg.CacheBytes = keys.Store(g.store), folder, int64(2*len(content))
	})}
	first, second, third := b.add(), b.add(), b.add()
	loan := b.borrow(first)
	check.Is(t, os.WriteFile(check.Must(loan.Path(t.Context(), first)), nil, 0), os.ErrPermission)
	copyOfFirst := b.cache.entries[first.ID].memory
	loan.Return()

	b.use(second, third)
	check.Is(t, copyOfFirst.Close(), os.ErrClosed)
	b.use(first)
	_, err := b.Borrow(t.Context(), []File{first, second, third})
	check.Is(t, err, ErrCacheTooSmall)
	check.Equal(t, "files on the disk", len(check.Must(os.ReadDir(folder))), 0)
}
