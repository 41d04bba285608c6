package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/check"
)

func TestSize(t *testing.T) {
	for text, want := range map[string]size{"4096": 4096, "256MB": 256 << 20, "1.5 GiB": 3 << 29, "2k": 2048} {
		var got size
		check.OK(t, got.Set(text))
		check.Equal(t, text, got, want)
	}
	for _, text := range []string{"", "-1", "1,5GB", "9999999999TB", "MB"} {
		if new(size).Set(text) == nil {
			t.Errorf("%q was taken for a size", text)
		}
	}
}

func TestPositionTimes(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m":                  "2026-03-01T09:30:00Z",
		"2d":                   "2026-02-27T11:00:00Z",
		"2026-03-01T09:00:00Z": "2026-03-01T09:00:00Z",
		"2026-03-01 09:00":     "2026-03-01T08:00:00Z",
		"2026-03-01":           "2026-02-28T23:00:00Z",
	} {
		check.Equal(t, text, check.Must(parsePosition(text, now)).time.UTC().Format(time.RFC3339), want)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(new(app).rootCommand())
}
