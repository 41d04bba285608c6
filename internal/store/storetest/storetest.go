// Package storetest has what tests need of a store: one in a temporary folder,
// the contract that every implementation must keep, and injected faults.
package storetest

import (
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
)

// New returns a real store in a folder that is removed with the test.
func New(t testing.TB) store.Directory {
	t.Helper()
	s, err := dir.Open(t.TempDir())
	check.OK(t, err)
	return s
}
