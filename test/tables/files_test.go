package tables

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/wire"
)

func runsAreMergedUnasked(t *trial) {
	t.create("@", wire.TableSpec{Columns: "k BIGINT", SortBy: []string{"k"}})
	for round := range 4 {
		t.produceEach(500, func(i int) string { return fmt.Sprintf(`{"k":%d}`, i*7%500*4+round) })
		if t.writeOut("@"); round == 1 {
			sorted := t.describe().Sorted
			check.Same(t, "runs, overlap and share", []any{sorted.Runs, sorted.Overlap, sorted.Share}, []any{2, 2, 0.5})
		}
	}
	t.await("there is one run", func(got wire.Table) bool { return got.Sorted.Runs == 1 && got.Sorted.Share == 1 })
	t.expect("SELECT count(*), bool_and(k = place - 1) FROM (SELECT k, row_number() OVER () AS place FROM @)", "2000,true")
}

var filesRead = regexp.MustCompile(`Total Files Read: (\d+)`)

// expectReads requires that a condition accepts some rows, and opens so many files for them.
func (t *trial) expectReads(table, condition string, rows, files int) {
	t.Helper()
	sql := "SELECT count(n % 7) FROM " + table + " WHERE " + condition // a plain count needs only the footers
	t.expect(sql, fmt.Sprint(rows))
	plan, err := t.query("EXPLAIN ANALYZE " + sql)
	check.OK(t, err)
	var read int
	for _, match := range filesRead.FindAllStringSubmatch(plan, -1) {
		read += check.Must(strconv.Atoi(match[1]))
	}
	if read != files {
		t.Errorf("%s read %d files; want %d", sql, read, files)
	}
}

func statisticsPruneFiles(t *trial) {
	start := time.Date(2031, 1, 31, 22, 0, 0, 0, time.UTC)
	t.produceEach(240, func(i int) string {
		return fmt.Sprintf(`{"n":%d,"kind":"k%d","ts":%q}`, i, i%3, start.Add(time.Duration(i)*time.Minute).Format(time.RFC3339))
	})
	for i, c := range []struct {
		by, condition      string
		all, rows, touched int
	}{
		{"kind", "kind IN ('k1', 'k7')", 3, 80, 1},
		{"hour(ts)", "ts BETWEEN '2031-01-31 23:30:00Z' AND '2031-02-01 00:29:00Z'", 4, 60, 2},
		{"day(ts)", "ts >= DATE '2031-02-01'", 2, 120, 1},
		{"month(ts)", "ts < '2031-02-01' AND kind = 'k0'", 2, 40, 1},
		{"bucket(5, n)", "n = 120", 5, 1, 1},
	} {
		name := fmt.Sprint("@_", i)
		t.create(name, wire.TableSpec{PartitionBy: []string{c.by}})
		t.writeOut(name)
		t.expectReads(name, "n + 1 > 0", 240, c.all)
		t.expectReads(name, c.condition, c.rows, c.touched)
	}
	t.expectReads("@_1", "n = 61 OR n > 200", 40, 2)
	t.expectReads("@_1", "kind IS NULL", 0, 0)
}

// NaN is above every number, and in no file's bounds.
func noFilterLosesNaN(t *trial) {
	t.create("@", wire.TableSpec{Columns: "d DOUBLE, f FLOAT", SortBy: []string{"d"}})
	t.produce(`{"d":"NaN","f":"NaN"}`, `{"d":1,"f":1}`)
	for range 2 {
		for _, condition := range []string{"d = 'NaN'", "f = 'NaN'", "d > 5", "f >= 5", "d <> 1", "d < 5"} {
			t.expect("SELECT count(*) FROM @ WHERE "+condition, "1")
		}
		t.expect("SELECT max(d), max(f) FROM @", `"NaN","NaN"`)
		t.writeOut("@")
	}
	t.expect("DELETE FROM @ WHERE d = 'NaN'", "1")
}

func keysThatDoNotApplyAreNamed(t *trial) {
	t.create("@", wire.TableSpec{SortBy: []string{"k", "later"}, PartitionBy: []string{"day(k)"}})
	t.produce(`{"k":1}`)
	check.Same(t, "at first", t.describe().Unapplied, []string{"later", "day(k)"})
	t.produce(`{"later":1}`)
	check.Same(t, "once the column exists", t.describe().Unapplied, []string{"day(k)"})
}

// rowsOfVeryManyPartitions has more of them than one commit makes files for.
func rowsOfVeryManyPartitions(t *trial) {
	const count = 300
	t.create("@", wire.TableSpec{Columns: "n BIGINT"})
	t.produceEach(count, func(i int) string { return fmt.Sprintf(`{"n":%d}`, i) })
	t.writeOut("@")
	t.alter(wire.TableAlteration{PartitionBy: &[]string{"n"}})
	t.expectReads("@", "n = 299", 1, 1)
	t.await("each has a file", func(got wire.Table) bool { return got.Outdated == 0 && got.Files == count })
	t.expect("SELECT count(*), count(DISTINCT n) FROM @", "300,300")
}
