package operate

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cli"
)

// TestMain makes the test's own binary the penstock command, when it is run by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "penstock" {
		os.Exit(cli.Main())
	}
	m.Run()
}

// A variable that names no flag is ignored, so a broker would start without that setting.
func TestDeploymentsNameRealSettings(t *testing.T) {
	help := exec.CommandContext(t.Context(), check.Must(os.Executable()), "serve", "--help")
	help.Args[0] = "penstock"
	flags := string(check.Must(help.Output()))
	for file, setting := range map[string]string{
		"Dockerfile":                      `PENSTOCK_(\w+)=`,
		"deploy/compose.yaml":             `PENSTOCK_(\w+):`,
		"deploy/kubernetes/penstock.yaml": `name: PENSTOCK_(\w+)`,
		"deploy/package/penstock.yaml":    `(?m)^(?:# )?([a-z-]+): `,
	} {
		found := regexp.MustCompile(setting).FindAllStringSubmatch(string(check.Must(os.ReadFile("../../"+file))), -1)
		check.Equal(t, file+" has settings", len(found) > 0, true)
		for _, name := range found {
			check.Has(t, flags, "  --"+strings.ToLower(strings.ReplaceAll(name[1], "_", "-"))+" ")
		}
	}
}
