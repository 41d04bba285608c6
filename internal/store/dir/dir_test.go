package dir_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Contract(t, func(t *testing.T) store.Store {
		return check.Must(dir.Open(filepath.Join(t.TempDir(), "not", "yet", "made")))
	})
}

func TestAFileCannotBeAStore(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check.OK(t, os.WriteFile(file, nil, 0o600))
	_, err := dir.Open(file)
	check.Is(t, err, syscall.ENOTDIR)
}
