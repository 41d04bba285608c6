package main

import (
	"os"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestTheChartShowsThePagesFigures(t *testing.T) {
	rows, err := readTable(string(check.Must(os.ReadFile("../../../docs/performance.md"))))
	check.OK(t, err)
	if draw(rows) != string(check.Must(os.ReadFile("../../../docs/performance.svg"))) {
		t.Error("run: go run ./test/bench/chart < docs/performance.md > docs/performance.svg")
	}
}
