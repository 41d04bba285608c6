package query

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table/raw"
)

func TestTopicColumns(t *testing.T) {
	f := newFixture(t)
	f.Append(f.Topic("t", 2, "retention.ms=-1"), 1,
		batch.Record{Timestamp: 1500, Key: []byte("k"), Value: []byte("é"), Headers: []batch.Header{{Key: []byte("h"), Value: []byte("v")}, {Key: []byte("null")}}},
		batch.Record{Timestamp: 2000, Key: []byte{0xff}, Value: []byte{}},
		batch.Record{Timestamp: 3000})
	f.expect("FROM topics.t", `1,0,"1970-01-01T00:00:01.5Z","k","é","k","\\xC3\\xA9",[{"key":"h","value":"v"},{"key":"null","value":null}] `+
		`1,1,"1970-01-01T00:00:02Z",null,"","\\xFF","",[] 1,2,"1970-01-01T00:00:03Z",null,null,null,null,[]`)
}

func TestManyAndLargeValues(t *testing.T) {
	f := newFixture(t)
	topic, total := f.Topic("t", 1), 0
	for round := range 6 {
		values := []string{strings.Repeat("x", 400_000)}
		for i := range 1500 {
			values = append(values, fmt.Sprint(1+round*1500+i))
		}
		total += len(values)
		f.Append(topic, 0, messages(values...)...)
	}
	f.expect("SELECT count(*), count(*) FILTER (_value = repeat('x', 400000)), sum(TRY_CAST(_value AS INT)) FROM topics.t",
		fmt.Sprintf("%d,6,%d", total, 9000*9001/2))
}

func TestDeletedRecordsLeaveTheTopicButNotItsTable(t *testing.T) {
	f := newFixture(t)
	topic := f.Topic("t", 1, "table.format=json")
	f.Append(topic, 0, messages("{}", "{}", "{}")...)
	if _, err := f.Log.DeleteRecords(t.Context(), log.Partition{Topic: topic.ID}, 2); err != nil {
		t.Fatal(err)
	}
	f.expect("SELECT _offset FROM topics.t WHERE _offset >= 0", "2")
	f.expect("SELECT count(*) FROM t", "3")
}

// viewOf returns the first view that a query would read.
func (f *fixture) viewOf(sql string) duck.View {
	f.t.Helper()
	session, err := duck.Open(f.t.Context(), f.engine.sessionLimits())
	if err != nil {
		f.t.Fatal(err)
	}
	defer session.Close()
	p := plan{engine: f.engine, ctx: f.t.Context(), session: session}
	f.t.Cleanup(p.release)
	if _, err := p.prepare(sql); err != nil {
		f.t.Fatalf("%s: %v", sql, err)
	}
	return p.views[0]
}

// planned returns how many records a query's plan would scan.
func (f *fixture) planned(sql string) (records int64) {
	f.t.Helper()
	for _, part := range f.viewOf(sql).Parts {
		for rows, err := range part(f.t.Context(), []int{raw.Offset}) {
			if err != nil {
				f.t.Fatal(err)
			}
			records += rows.NumRows()
		}
	}
	return records
}

func TestPruningReadsLessAndChangesNoAnswer(t *testing.T) {
	f := newFixture(t)
	topic, start := f.Topic("t", 3, "retention.ms=-1"), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for partition := range int32(3) {
		for _, hour := range []int{0, 1, 2, 9, 4, 5, 6, 7, 8, 3} {
			f.Append(topic, partition, batch.Record{Timestamp: start.Add(time.Duration(hour) * time.Hour).UnixMilli()})
		}
	}
	for tail, want := range map[string]int64{
		"WHERE _partition = 1":                                                   10,
		"x WHERE X._PARTITION IN (0, 2, 7) AND 7 < _offset":                      4,
		"WHERE _offset BETWEEN 2 AND 1 + 3 AND _key IS NULL":                     9,
		"WHERE _partition = 0 AND _offset < 2 OR _partition = 1 AND _offset = 9": 3,
		"WHERE _offset > 5 AND _offset <= 5":                                     0,
		"WHERE _timestamp >= '2020-01-01 10:00:00+02'":                           6,
		"WHERE _timestamp > TIMESTAMP '2020-01-01 07:59:59.9995'":                6,
		"WHERE _timestamp < DATE '2020-01-01' + INTERVAL 90 MINUTE":              6,
		"WHERE _timestamp > now() - INTERVAL '1 hour'":                           0,
		"WHERE _timestamp >= current_date":                                       0,
		"WHERE _offset > 8.5":                                                    30,
		"WHERE _offset < 9223372036854775807":                                    30,
		"WHERE _offset = 1 OR _key IS NULL":                                      30,
		"WHERE NOT _offset < 5":                                                  15,
		"WHERE NOT (_offset < 5 AND _partition = 1)":                             30,
		"WHERE _offset NOT IN (1) AND _offset NOT BETWEEN 2 AND 3":               30,
		"WHERE _offset IN (1, _partition)":                                       30,
		"WHERE _offset = 1 OR _offset > TRY_CAST('x' AS INT)":                    30,
		"x(_offset, _partition) WHERE _offset = 1":                               30,
		"a LEFT JOIN range(2) b(_offset) ON true WHERE b._offset = 1":            30,
		"WHERE _offset = 1 AND _partition < (SELECT max(_offset) FROM topics.t)": 30,
	} {
		sql := "SELECT * FROM topics.t " + tail + " ORDER BY ALL"
		if got := f.planned(sql); got != want {
			t.Errorf("%s: would read %d records; want %d", tail, got, want)
		}
		unpruned, err := f.run("WITH t AS (FROM topics.t) " + strings.Replace(sql, "topics.t", "t", 1))
		if err != nil {
			t.Fatal(err)
		}
		f.expect(sql, unpruned)
	}
	f.expectError("FROM topics.t WHERE _timestamp > 'soon'", ErrInvalid, "soon")
	f.expectError("FROM topics.t WHERE _offset > 'x'::INT", ErrInvalid, "'x'")
	f.expectError("FROM topics.t WHERE _offset > now() * 2", ErrInvalid, "No function matches")
}
