package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

// BenchmarkSealed compares a broker that encrypts at rest with one that does not.
func BenchmarkSealed(b *testing.B) {
	keyFile := filepath.Join(b.TempDir(), "keys")
	check.OK(b, os.WriteFile(keyFile, []byte(strings.Repeat("5a", 32)), 0o600))
	plain, sealed := startBroker(b, nil).process, startBroker(b, nil, "--encryption-key-file", keyFile).process
	inRounds(b, func(f figures) {
		without, with := run(b, workload(), plain), run(b, workload(), sealed)
		f.addRun("plain", without)
		f.addRun("sealed", with)
		f.add("sealed/plain", with.mbPerSecond/without.mbPerSecond)
	})
}
