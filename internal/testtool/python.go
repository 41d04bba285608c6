package testtool

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// PythonVariable names the interpreter for every test that needs one. Without it that is
// python3. test/environment.yml describes an environment that has all that the tests import.
const PythonVariable = "PENSTOCK_TEST_PYTHON"

// Python is Require for an interpreter that has some top-level modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Require(t, cmp.Or(os.Getenv(PythonVariable), "python3"))
	const listMissing = "import sys, importlib.util as u; print(*(m for m in sys.argv[1:] if not u.find_spec(m)))"
	output, err := exec.CommandContext(t.Context(), python, append([]string{"-c", listMissing}, modules...)...).Output()
	if err != nil {
		t.Fatalf("%s: %v", python, err)
	}
	if missing := strings.TrimSpace(string(output)); missing != "" {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI must install %s for %s", missing, python)
		}
		t.Skipf("%s lacks %s; set %s to one that has all of test/environment.yml", python, missing, PythonVariable)
	}
	return python
}
