package tables

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/store/storetest"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

var seeds = flag.Uint64("seeds", 12, "how many random histories to try")

const lives, stepsInALife, keys = 3, 14, 40

func TestATableEqualsAPlainExpansionOfItsLog(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h, catalog, store := newHistory(seed), catalogtest.New(t), storetest.New(t)
			for life := range lives {
				t.Run(fmt.Sprint("life ", life), func(t *testing.T) {
					h.live(t, logtest.New(t, func(c *log.Config) { c.Catalog, c.Store = catalog, store }))
				})
			}
		})
	}
}

// history is a topic of random messages, and random tables of it. It outlasts its brokers.
type history struct {
	random *rand.Rand
	fields []field
	// typed has the fields that each partition has had a value for. Only those get one
	// of another kind, so the order in which partitions are read cannot decide a type.
	typed  [partitions]map[string]bool
	topic  *topic.Topic
	log    []message
	tables []randomTable
}

type randomTable struct {
	table.Spec
	columns []field
}

func newHistory(seed uint64) *history {
	h := &history{random: rand.New(rand.NewPCG(seed, 0))}
	for i := range 3 + h.random.IntN(8) {
		parents := oneOf(h.random, [][]string{nil, nil, {"a"}, {"a", "b"}, {"c"}})
		h.fields = append(h.fields, field{append(parents, fmt.Sprint("f", i)), oneOf(h.random, kinds)})
	}
	for i := range h.typed {
		h.typed[i] = map[string]bool{}
	}
	return h
}

// live is one run of a broker, which leaves upkeep to the steps or races them with its own.
func (h *history) live(t *testing.T, env *logtest.Env) {
	eager := h.random.IntN(2) == 0
	tables := table.Open(table.Config{
		Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Leads: func(string) bool { return eager }, TailAge: 10 * time.Millisecond, FileBytes: 4 << 10,
	})
	defer tables.Close()
	engine := check.Must(query.Open(query.Config{Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log, Tables: tables}))
	defer engine.Close()
	if h.topic == nil {
		h.topic = env.Topic("events", partitions)
	}
	h.tables = append(h.tables, h.newTable())
	check.OK(t, tables.Create(t.Context(), h.tables[len(h.tables)-1].Spec))

	for range stepsInALife {
		h.produce(env)
		switch one := oneOf(h.random, h.tables); h.random.IntN(6) {
		case 0, 1, 2:
			check.OK(t, tables.Flush(t.Context(), one.Name))
		case 3:
			check.OK(t, tables.Tidy(t.Context(), one.Name))
		case 4:
			h.compare(t, engine, one)
		}
	}
	for _, each := range h.tables {
		h.compare(t, engine, each)
	}
}

func (h *history) newTable() randomTable {
	r := h.random
	made := randomTable{Spec: table.Spec{Name: fmt.Sprint("t", len(h.tables)), Topic: h.topic.Name, Latest: r.IntN(3) == 0}}
	var declared []string
	infers := r.IntN(2) == 0
	for i, c := range h.fields {
		switch {
		case infers && c.kind == whole:
			c.kind = number // a stray fraction widens it
		case infers:
		case i > 0 && r.IntN(3) == 0:
			continue
		case r.IntN(5) == 0:
			c.kind = oneOf(r, kinds)
		}
		made.columns = append(made.columns, c)
		if !infers {
			declared = append(declared, c.name()+" "+string(c.kind)+oneOf(r, []string{"", " PATH '$." + strings.Join(c.path, ".") + "'"}))
		}
	}
	made.Columns = strings.Join(declared, ", ")
	if c := oneOf(r, made.columns); c.kind != list && r.IntN(3) > 0 {
		made.SortBy = []string{c.name()}
	}
	if c := oneOf(r, made.columns); c.kind == text {
		made.PartitionBy = []string{"bucket(3, " + c.name() + ")"}
	} else if c.kind == boolean {
		made.PartitionBy = []string{c.name()}
	}
	return made
}

func (h *history) produce(env *logtest.Env) {
	partition := h.random.IntN(partitions)
	records := make([]batch.Record, 1+h.random.IntN(30))
	for i := range records {
		key := fmt.Appendf(nil, "%d-%d", partition, h.random.IntN(keys))
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Key: key, Value: h.newValue(h.typed[partition])}
	}
	first := int64(env.Append(h.topic, int32(partition), records...))
	for i, record := range records {
		h.log = append(h.log, message{int32(partition), first + int64(i), record.Key, record.Value})
	}
}

func (h *history) newValue(typed map[string]bool) []byte {
	if h.random.IntN(15) == 0 {
		return oneOf(h.random, [][]byte{nil, nil, []byte(`{"f0": 1`), []byte(`[1]`), []byte("\xff")})
	}
	object := map[string]any{}
	for _, f := range h.fields[:min(len(h.fields), 2+len(h.log)/60)] { // later fields arrive as time goes on
		switch roll := h.random.IntN(20); {
		case roll < 3:
		case roll == 3:
			f.put(object, nil)
		case roll == 4 && typed[f.name()]:
			f.put(object, oneOf(h.random, kinds).random(h.random))
		default:
			f.put(object, f.kind.random(h.random))
			typed[f.name()] = true
		}
	}
	return check.Must(json.Marshal(object))
}

func (h *history) compare(t *testing.T, engine *query.Engine, one randomTable) {
	t.Helper()
	result, err := engine.Query(t.Context(), "SELECT * EXCLUDE (_timestamp, _key_bytes, _extra, _error), _error IS NOT NULL AS marked FROM "+one.Name)
	check.OK(t, err)
	defer result.Close()
	var rows []row
	for result.Next() {
		r := row{}
		for i, c := range result.Columns() {
			var cell any
			check.OK(t, json.Unmarshal(result.AppendJSON(nil, i), &cell))
			r[c.Name] = cell
		}
		maps.DeleteFunc(r, func(_ string, cell any) bool { return cell == nil })
		rows = append(rows, r)
	}
	check.OK(t, result.Err())

	got, want := spell(rows), spell(expandPlainly(h.log, one.columns, one.Latest))
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%+v:\n got %s\nwant %s", one.Spec, got[i], want[i])
		}
	}
	check.Equal(t, "rows of "+one.Name, len(got), len(want))
}

func spell(rows []row) (lines []string) {
	for _, r := range rows {
		lines = append(lines, string(check.Must(json.Marshal(r))))
	}
	slices.Sort(lines)
	return lines
}
