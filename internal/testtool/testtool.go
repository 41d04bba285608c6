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
	if err == nil {
		return path
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must install %s: %v", name, err)
	}
	t.Skipf("%s is not installed", name)
	return ""
}
