package render

import (
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestTableAlignsByDisplayWidth(t *testing.T) {
	var out strings.Builder
	table := NewTable(&out, []Column{{Name: "city"}, {Name: "n", Right: true}, {Name: "note"}})
	check.OK(t, table.Add([]string{"東京都", "7", ""}))
	check.OK(t, table.Add([]string{"Köln", "120", "a\nb"}))
	check.OK(t, table.Flush())
	check.Equal(t, "table", out.String(), `city      n  note
------  ---  ----
東京都    7
Köln    120  a\nb
`)
}

func TestLongTableStreams(t *testing.T) {
	var out strings.Builder
	table := NewTable(&out, []Column{{Name: "n"}})
	for range maxHeldRows {
		check.OK(t, table.Add([]string{"1"}))
	}
	check.Equal(t, "lines before Flush", strings.Count(out.String(), "\n"), 2+maxHeldRows)
	check.OK(t, table.Add([]string{"wider"}))
	check.OK(t, table.Flush())
	check.Equal(t, "a late wide value is whole", strings.HasSuffix(out.String(), "\n1\nwider\n"), true)
}

func TestPrintable(t *testing.T) {
	check.Equal(t, "plain", Printable(`é "x" \`), `é "x" \`)
	check.Equal(t, "controls", Printable("\x1b[2J\t\xff\u202e"), `\x1b[2J\t\xff\u202e`)
}

func TestUnits(t *testing.T) {
	check.Same(t, "sizes", []string{Bytes(1023), Bytes(1536), Bytes(5 << 30)}, []string{"1023 B", "1.5 KiB", "5.0 GiB"})
	check.Same(t, "counts", []string{Count(1, "row"), Count(-100, "row"), Count(1234567, "row")}, []string{"1 row", "-100 rows", "1,234,567 rows"})
}
