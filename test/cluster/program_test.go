package cluster

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

const repository = "../.."

var buildFolder string

func TestMain(m *testing.M) {
	m.Run()
	if buildFolder != "" {
		_ = os.RemoveAll(buildFolder)
	}
}

// program builds cmd/penstock, with a clock that can be set wrong, and returns its path.
var program = sync.OnceValues(func() (_ string, err error) {
	// go test repeats an earlier result unless something that the test itself opened has changed.
	for _, source := range []string{"cmd", "internal", "go.sum", "test/cluster/testdata"} {
		if err := filepath.WalkDir(filepath.Join(repository, source), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	if buildFolder, err = os.MkdirTemp("", "penstock-cluster"); err != nil {
		return "", err
	}
	path, overlay := filepath.Join(buildFolder, "penstock"), filepath.Join(buildFolder, "overlay.json")
	if err := os.WriteFile(overlay, []byte(`{"Replace": {"cmd/penstock/clock_linux.go": "test/cluster/testdata/clock_linux.go"}}`), 0o600); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-overlay", overlay, "-ldflags", "-checklinkname=0 -s -w", "-o", path, "./cmd/penstock")
	build.Dir = repository
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the broker: %w\n%s", err, output)
	}
	return path, nil
})
