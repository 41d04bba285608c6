package tables

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/wire"
)

func updateDeleteAndMerge(t *trial) {
	t.create("@", wire.TableSpec{Columns: "id BIGINT, kind VARCHAR, score DOUBLE EXTRA", SortBy: []string{"id"}, PartitionBy: []string{"kind"}})
	t.produce(`{"id":1,"kind":"a"}`, `{"id":2,"kind":"b"}`)
	t.writeOut("@")
	t.produce(`{"id":3,"kind":"a"}`, `{"id":4,"kind":"b"}`)
	const all = "SELECT id, kind, score FROM @ ORDER BY id"

	t.expect("UPDATE @ SET score = id / 2, kind = 'c' WHERE kind = 'a'", "2")
	t.expect("DELETE FROM @ WHERE id IN (SELECT max(id) FROM @)", "1")
	t.expect(all, `1,"c",0.5 2,"b",null 3,"c",1.5`)
	t.expect("SELECT count(*) FROM @ WHERE kind = 'c'", "2")

	t.expect(`WITH s(id, v) AS (VALUES (1, 10), (2, -1), (8, 80), (9, 90))
		MERGE INTO @ AS t USING s ON t.id = s.id
		WHEN MATCHED AND v < 0 THEN DELETE
		WHEN MATCHED THEN UPDATE SET score = CASE WHEN v > 5 THEN v ELSE 0 END
		WHEN NOT MATCHED AND s.id = 8 THEN INSERT (id, score) VALUES (s.id, v)
		WHEN NOT MATCHED THEN INSERT (id, kind) VALUES (s.id, 'new')
		WHEN NOT MATCHED BY SOURCE THEN UPDATE SET score = NULL;`, "5")
	t.expect(all, `1,"c",10 3,"c",null 8,null,80 9,"new",null`)

	t.expect("MERGE INTO @ USING (VALUES (9), (10)) s(id) USING (id) WHEN MATCHED THEN DO NOTHING WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)", "1")
	t.expect("UPDATE @ t SET (kind, score) = (s.kind, 1) FROM (VALUES (8, 'old')) s(id, kind) WHERE s.id = t.id", "1")
	t.expect("DELETE FROM tables.@ USING range(2), (VALUES (9)) s(n) WHERE id = n", "1")
	t.expect(all, `1,"c",10 3,"c",null 8,"old",1 10,null,null`)
	t.expect("SELECT count(DISTINCT _offset) FROM @ WHERE _partition = -1", "2")
	t.expect("SELECT count(*), max(_value) FROM topics.@", `4,"{\"id\":4,\"kind\":\"b\"}"`)
}

func aFailedChangeChangesNothing(t *trial) {
	t.create("@", wire.TableSpec{Columns: "id BIGINT NOT NULL, n BIGINT"})
	t.produceEach(5000, func(i int) string { return fmt.Sprintf(`{"id":%d,"n":1}`, i) })
	for sql, text := range map[string]string{
		"UPDATE @ SET n = if(id = 4999, error('late'), 2)":                                 "late",
		"UPDATE @ SET n = range FROM range(2)":                                             "matched more than once",
		"UPDATE @ SET id = nullif(id, 4000)":                                               "id cannot be NULL",
		"MERGE INTO @ USING range(1) ON false WHEN NOT MATCHED THEN INSERT (n) VALUES (1)": "id cannot be NULL",
		"UPDATE @ SET _offset = 1":                                                         "cannot be set",
		"UPDATE @ SET m = 1":                                                               "has no column m",
		"UPDATE @ SET n = 2 WHERE":                                                         "Parser Error",
		"UPDATE @ SET n = 2 WHERE id = 1) OR (true":                                        "Parser Error",
		"DELETE FROM @ WHERE id = 1 /* AND n = 2":                                          "Parser Error",
		"DELETE FROM @ id = 1":                                                             "expected",
		"DELETE FROM @ WHERE true RETURNING id":                                            "RETURNING",
		"DELETE FROM @; DELETE FROM @":                                                     "only one statement",
		"DELETE FROM topics.@":                                                             "cannot be changed",
		"DELETE FROM @ WHERE id IN (FROM read_csv('none.csv'))":                            "read_csv is not allowed",
		"INSERT INTO @ (id) VALUES (1)":                                                    "insert into topics.NAME",
	} {
		t.expectRefusal(sql, text)
	}
	t.expect("SELECT count(id), sum(n) FROM @", "5000,5000")
}

func everyTypeSurvivesAChange(t *trial) {
	t.create("@", wire.TableSpec{SortBy: []string{"n", "u", "d"}, Columns: `n BIGINT EXTRA, b BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INTEGER, u64 UBIGINT,
		f FLOAT, x DOUBLE, d DECIMAL(4,1), wide DECIMAL(38,10), s VARCHAR, bytes BLOB, u UUID, j JSON, tz TIMESTAMPTZ, ts TIMESTAMP, ns TIMESTAMP_NS,
		dt DATE, tm TIME, st STRUCT(a TINYINT[], m MAP(INTEGER, JSON), v FLOAT[2]), l STRUCT(u UUID)[][], v FLOAT[2]`})
	t.produce(`{"b":true,"i8":-8,"i16":-16,"i32":-32,"u64":18446744073709551615,"f":0.1,"x":"NaN","d":-1.5,"wide":-1234567890123456789.0123456789,
		"s":"a string of more than twelve bytes","bytes":"AP8=","u":"f23e4567-e89b-12d3-a456-426614174000","j":{"a": [1]},"tz":"2031-05-06T12:00:00.5Z",
		"ts":"1931-05-06T12:00:00","ns":"2031-05-06T12:00:00.123456789","dt":"1969-12-31","tm":"12:30:00.5",
		"st":{"a":[1,null],"m":{"7":[true],"8":null},"v":[1,2]},"l":[[{"u":null},null],[],null],"v":[3,4]}`, `{}`, `{"st":{},"l":[]}`)
	const query = "SELECT * EXCLUDE (n) FROM @ ORDER BY _offset"
	before, err := t.query(query)
	check.OK(t, err)
	t.expect("SELECT count(_error) FROM @", "0")
	t.expect("UPDATE @ SET n = -_offset WHERE _offset <> 1", "2")
	t.expect(query, before)
	t.expect("UPDATE @ SET n = 1", "3")
	t.expect(query, before)
}

// changesRaceWithIngest has two writers count up the same rows, while others come and files are merged.
func changesRaceWithIngest(t *trial) {
	const writers, rounds, counted = 2, 8, 50
	t.create("@", wire.TableSpec{Columns: "id BIGINT, n BIGINT", SortBy: []string{"id"}})
	t.produceEach(counted, func(i int) string { return fmt.Sprintf(`{"id":%d,"n":0}`, i*2) })
	var changing, others sync.WaitGroup
	var done atomic.Bool
	for range writers {
		changing.Go(func() {
			for range rounds {
				t.expect("UPDATE @ SET n = n + 1 WHERE id % 2 = 0", fmt.Sprint(counted))
			}
		})
	}
	var sent int
	others.Go(func() {
		for ; !done.Load(); sent++ {
			record := &kgo.Record{Partition: int32(sent % partitions), Value: fmt.Appendf(nil, `{"id":%d}`, sent*2+1)}
			if err := t.kafka.ProduceSync(t.Context(), record).FirstErr(); err != nil {
				t.Error(err)
				return
			}
			t.expect("SELECT count(*), count(n), count(DISTINCT n) FROM @", fmt.Sprintf("%d,%d,1", counted+sent+1, counted))
		}
	})
	changing.Wait()
	done.Store(true)
	others.Wait()
	t.await("runs are merged", func(got wire.Table) bool { return got.Sorted.Runs < 4 })
	t.expect("SELECT count(*), count(DISTINCT id), sum(n) FROM @", fmt.Sprintf("%d,%[1]d,%d", counted+sent, counted*writers*rounds))
}

func keyed(key, value string) *kgo.Record {
	record := kgo.KeyStringRecord(key, value)
	if value == "" {
		record.Value = nil
	}
	return record
}

func latestRowOfEachKey(t *trial) {
	t.create("@", wire.TableSpec{Latest: true, Columns: "n BIGINT, kind VARCHAR", PartitionBy: []string{"kind"}})
	const all = "SELECT _key, n FROM @ ORDER BY n"
	t.send(keyed("a", `{"n":1}`), keyed("b", `{"n":2}`), keyed("a", `{"n":3}`), keyed("c", `{"n":4}`), keyed("c", ""), keyed("d", `{"n":5}`))
	t.expectAlways(all, `"b",2 "a",3 "d",5`)
	t.send(keyed("a", ""), keyed("b", `{"n":6,"kind":"moved"}`), keyed("c", `{"n":7}`), kgo.StringRecord(`{"n":8}`), kgo.StringRecord(`{"n":9}`))
	t.expect("SELECT count(*) FROM @ WHERE n < 5", "0")
	t.expectAlways(all, `"d",5 "b",6 "c",7 null,8 null,9`)
	t.expect("UPDATE @ SET n = n * 10 WHERE _key IN ('b', 'c')", "2")
	t.send(keyed("c", `{"n":1}`))
	t.expectAlways(all, `"c",1 "d",5 null,8 null,9 "b",60`)
	check.Equal(t, "rows", t.describe().Rows, 5)
}

func debeziumMirrorsASource(t *trial) {
	t.create("@", wire.TableSpec{Format: "debezium"})
	event := func(id int, op, before, after string) *kgo.Record {
		return keyed(fmt.Sprintf(`{"id":%d}`, id), fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{}}`, op, before, after))
	}
	const all = "SELECT id, n, body FROM @ WHERE _error IS NULL ORDER BY id"
	t.send(event(1, "r", "null", `{"id":1,"n":1,"body":"long"}`), event(2, "c", "null", `{"id":2,"n":1,"body":"gone"}`))
	t.expectAlways(all, `1,1,"long" 2,1,"gone"`)
	t.send(event(2, "d", `{"id":2}`, "null"))
	t.expect(all, `1,1,"long"`)
	t.send(keyed(`{"id":2}`, ""), event(1, "u", "null", `{"id":1,"n":2,"body":"__debezium_unavailable_value"}`))
	t.expectAlways(all, `1,2,"long"`)

	// A source table without a primary key gives no way to find the row that changed.
	t.produce(`{"op":"d","before":{"id":7},"after":null}`, `{"op":"u","before":{"id":8},"after":{"id":9}}`)
	t.expectAlways(all, `1,2,"long"`)
	t.expect("SELECT count(*) FROM @ WHERE _error LIKE '%no key%'", "2")

	// No earlier row has the value: there was none, or a misfit took its place.
	t.send(keyed(`{"id":1}`, "garbage"))
	for _, id := range []int{1, 2, 3} {
		t.send(event(id, "u", "null", fmt.Sprintf(`{"id":%d,"body":"__debezium_unavailable_value"}`, id)))
	}
	t.expectAlways("SELECT list(id ORDER BY id) FROM @ WHERE _error = 'is unchanged, but has no earlier value: body'", "[1,2,3]")
}
