// Package testtool finds the outside programs that some tests need.
package testtool

import (
	"os"
	"os/exec"
	"testing"
)

// Require returns the path of a program. Without it the test is skipped, or
// fails under CI, where a skip would hide a test that never runs.
func Require(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	excuse(t, name, err)
	return path
}

// RequireFile is Require for a library, which it returns.
func RequireFile(t testing.TB, path string) string {
	t.Helper()
	_, err := os.Stat(path)
	excuse(t, path, err)
	return path
}

func excuse(t testing.TB, name string, missing error) {
	t.Helper()
	switch {
	case missing == nil:
	case os.Getenv("CI") != "":
		t.Fatalf("CI must install %s: %v", name, missing)
	default:
		t.Skipf("%s is not installed", name)
	}
}
