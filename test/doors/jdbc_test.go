package doors

import (
	"os/exec"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/testtool"
)

func TestJDBC(t *testing.T) {
	java, driver := testtool.Require(t, "java"), testtool.RequireFile(t, "/usr/share/java/postgresql.jar")
	url := "jdbc:postgresql://" + start(t).Broker.PostgresAddr() + "/penstock"
	out, err := exec.CommandContext(t.Context(), java, "-cp", driver, "testdata/Jdbc.java", url).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	check.Has(t, string(out), "tables: [sales]", "columns: [int8,text]", "primary keys: []", "foreign keys: []", "indexes: []", "functions: []",
		",timestamptz,", ",qualify,", "use 1: [{jam},{rye}]", `use 6: [{"jam"},{"rye"}]`)
}
