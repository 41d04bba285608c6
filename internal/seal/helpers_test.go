package seal_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
)

// The layout, as the package's comment gives it.
const (
	chunkBytes  = 4096
	headerBytes = 32
	plainBytes  = chunkBytes - headerBytes - 16
)

var (
	oldKey = strings.Repeat("a1", 32)
	newKey = strings.Repeat("B2", 32)
)

func keys(lines ...string) *seal.Keys {
	return check.Must(seal.ParseKeys("the key file", strings.Join(lines, "\n")))
}

func sealed(k *seal.Keys, d store.Directory) store.Directory { return k.Store(d).(store.Directory) }

func stored(d store.Directory, name string) []byte { return check.Must(os.ReadFile(d.Path(name))) }

func overwrite(t *testing.T, d store.Directory, name string, data []byte) {
	t.Helper()
	check.OK(t, os.WriteFile(d.Path(name), data, 0o600))
}

func put(t *testing.T, c catalog.Catalog, key string, value []byte) {
	t.Helper()
	var b catalog.Batch
	b.Put(key, value)
	check.Must(c.Commit(t.Context(), &b))
}

func value(t *testing.T, c catalog.Catalog, key string) []byte {
	return check.Must(catalog.GetOne(t.Context(), c, key)).Value
}

func sameBytes(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes that are not the %d expected", len(got), len(want))
	}
}

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}
