// Package catalogtest has what tests need of a catalog: one in memory, the
// contract that every implementation must keep, and injected faults.
package catalogtest

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/pebble"
)

// New returns a real catalog on a file system in memory, closed with the test.
func New(t testing.TB) catalog.Catalog {
	t.Helper()
	c, err := pebble.Open("catalog", pebble.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}
