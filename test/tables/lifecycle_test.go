package tables

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/wire"
)

func severalTablesOfOneTopic(t *trial) {
	t.produce(`{"a":1,"b":"x"}`)
	t.create("@_all", wire.TableSpec{})
	t.create("@_new", wire.TableSpec{Columns: "b VARCHAR", FromNow: true})
	t.produce(`{"a":2,"b":"y"}`)
	t.expect("SELECT a, b FROM @_all ORDER BY a", `1,"x" 2,"y"`)
	t.expect("SELECT a, b FROM @_all JOIN @_new USING (_partition, _offset, b)", `2,"y"`)
	t.expectRefusal("FROM @", "its tables are @_all, @_new")

	listed := func() (names []string) {
		for _, each := range check.Must(t.api().Tables(t.Context())) {
			if each.Topic == t.topic {
				names = append(names, each.Name)
			}
		}
		return names
	}
	check.Same(t, "tables", listed(), []string{t.name("@_all"), t.name("@_new")})
	check.OK(t, t.api().DropTable(t.Context(), t.name("@_all")))
	t.expectRefusal("FROM @_all", "there is no table")
	t.expect("SELECT b FROM @_new", `"y"`)
	t.expect("SELECT count(*) FROM topics.@", "2")

	_, err := kadm.NewClient(t.kafka).DeleteTopic(t.Context(), t.topic)
	check.OK(t, err)
	check.Same(t, "tables of a deleted topic", listed(), nil)
}

func badDefinitionsAreRefused(t *trial) {
	for text, spec := range map[string]wire.TableSpec{
		"NUMBR":                         {Columns: "a NUMBR"},
		"column A is declared twice":    {Columns: "a BIGINT, A VARCHAR"},
		"cannot sort by b":              {Columns: "a BIGINT", SortBy: []string{"b"}},
		"not a single value":            {Columns: "a BIGINT[]", SortBy: []string{"a"}},
		"does not apply to a BIGINT":    {Columns: "a BIGINT", PartitionBy: []string{"day(a)"}},
		"bucket(N, COLUMN)":             {PartitionBy: []string{"week(a)"}},
		"there is no format":            {Format: "xml"},
		"retention cannot be negative":  {RetentionMs: -5},
		"delimiter must be text of up ": {Delimiter: "123456789"},
	} {
		t.refused(t.tryCreate("@", spec), text)
	}
	t.refused(t.tryCreate("a/b", wire.TableSpec{}), "named as a topic is")
	_, err := t.api().CreateTable(t.Context(), wire.TableSpec{Name: "x", Topic: "nowhere"})
	t.refused(err, `there is no topic "nowhere"`)
	t.refused(t.api().DropTable(t.Context(), "nowhere"), `there is no table "nowhere"`)

	t.create("@", wire.TableSpec{Columns: "a BIGINT, b BIGINT", SortBy: []string{"a"}})
	t.refused(t.tryCreate("@", wire.TableSpec{}), "already a table named @")
	for text, change := range map[string]wire.TableAlteration{
		"sorted or partitioned by a": {Drop: []string{"b", "a"}},
		"no column named c":          {Add: "d BIGINT", Retype: "c VARCHAR"},
		"cannot be changed":          {Drop: []string{"_key"}},
	} {
		t.refused(t.tryAlter(change), text)
	}
	t.expect("SELECT column_name FROM (DESCRIBE @) WHERE column_name NOT LIKE '\\_%' ESCAPE '\\'", `"a" "b"`)
}

func pausingAndRebuilding(t *trial) {
	t.create("@", wire.TableSpec{Columns: "note VARCHAR EXTRA"})
	t.produce(`{"a":1}`, `{"a":"two"}`)
	t.writeOut("@")
	check.Equal(t, "state", t.act(client.PauseTable).State, "paused")
	t.produce(`{"a":"three"}`)
	t.expect("SELECT count(*) FROM @", "3")
	got := t.describe()
	check.Same(t, "rows, files, tail and misfits", []int64{got.Rows, int64(got.Files), got.TailRows, got.Misfits}, []int64{3, 1, 1, 2})
	check.Equal(t, "it has bytes in files and in its tail", got.Bytes > 0 && got.TailBytes > 0, true)
	t.expectRefusal("DELETE FROM @", "penstock table resume @")

	t.produce(`{"b":true}`)
	t.expectRefusal("FROM @", "penstock table resume @")
	t.act(client.ResumeTable)
	t.await("it catches up", func(got wire.Table) bool { return got.State == "running" && got.TailRows == 0 })

	t.expect("UPDATE @ SET note = 'seen'", "4")
	offsets := kadm.Offsets{}
	offsets.AddOffset(t.topic, 0, 1, -1)
	check.OK(t, check.Must(kadm.NewClient(t.kafka).DeleteRecords(t.Context(), offsets)).Error())
	t.expect("SELECT count(*) FROM @", "4")
	t.act(client.RebuildTable)
	t.expect("SELECT a, b, note, _error FROM @ ORDER BY _offset", `"two",null,null,null "three",null,null,null null,true,null,null`)
}

func oldRowsExpire(t *trial) {
	aged := func(n int, age time.Duration) *kgo.Record {
		return &kgo.Record{Value: fmt.Appendf(nil, `{"n":%d}`, n), Timestamp: time.Now().Add(-age)}
	}
	t.create("@", wire.TableSpec{})
	for records := range slices.Chunk([]*kgo.Record{aged(1, 9*time.Hour), aged(2, 8*time.Hour), aged(3, 7*time.Hour), aged(4, time.Minute)}, 2) {
		t.send(records...)
		t.writeOut("@")
	}
	t.expect("SELECT count(*) FROM @", "4")
	t.alter(wire.TableAlteration{RetentionMs: new(time.Hour.Milliseconds())})
	t.await("old rows go", func(got wire.Table) bool { return got.Rows == 1 })
	t.expect("SELECT n, (SELECT count(*) FROM topics.@) FROM @", "4,4")
}
