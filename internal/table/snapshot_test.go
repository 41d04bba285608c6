package table

import (
	"maps"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestATableIsItsFilesAndItsTail(t *testing.T) {
	f := newFixture(t, manual(), 2, withTable)
	f.verify()
	f.produce(0, 5)
	f.produce(1, 2)
	f.verify()
	f.produce(1, 3000)
	f.verify()

	info := f.info()
	check.Equal(t, "files, since only the first column needed one", info.Files, 1)
	check.Equal(t, "rows", info.Rows, 3007)
	check.Equal(t, "rows in the tail", info.TailRows, 3000)
	check.Equal(t, "the inferred column", info.Schema.Fields[0].Name+" "+info.Schema.Fields[0].Type.String(), "n BIGINT")
}

func TestAQueryWritesOutATailThatChangesTheSchema(t *testing.T) {
	f := newFixture(t, manual(), 1, withTable)
	f.send(0, "", "1")
	f.verify()
	f.send(0, "", "2")
	f.verify()
	f.send(0, `,"added":true`, "0.5")
	f.verify()

	snapshot := check.Must(f.snapshot())
	defer snapshot.Close()
	source := snapshot.Sources[events]
	check.Equal(t, "type of n", source.View.Columns.Field(5).Type.Name(), "float64")
	check.Equal(t, "parts of the tail", len(source.View.Parts), 0)
	check.Same(t, "old columns", source.View.Files[0].Columns[5:], []string{"n", "_extra", "_error"})
	check.Same(t, "new columns", source.View.Files[1].Columns[5:], []string{"n", "added", "_extra", "_error"})
}

func TestAQueryWritesOutABacklog(t *testing.T) {
	f := newFixture(t, Config{TailBytes: smallTails}, 2, withTable)
	f.addFiles(1)
	f.tables.Close() // so that only the query can
	f.produce(0, 1500)
	f.produce(1, 1500)
	f.verify()
	check.Equal(t, "rows in the tail", f.info().TailRows, 0)
}

func TestASnapshotOutlastsMergingAndDropping(t *testing.T) {
	f := newFixture(t, manual(), 1, withTable)
	f.addFiles(8)
	f.produce(0, 4)
	snapshot, want := check.Must(f.snapshot()), maps.Clone(f.want)

	f.addFiles(1)
	check.Equal(t, "merged", check.Must(f.merge()), true)
	check.OK(t, f.Topics.Delete(t.Context(), f.topic.ID))
	check.OK(t, f.tables.purge(t.Context()))
	f.retain()
	check.Equal(t, "files while it is open", f.storedFiles(), 10)
	f.compare(snapshot.Sources[events], want)

	snapshot.Close()
	check.Equal(t, "files once it is closed", f.storedFiles(), 0)
}

func TestNewPartitionsJoinTheTable(t *testing.T) {
	f := newFixture(t, manual(), 1, withTable)
	f.addFiles(1)
	f.topic = check.Must(f.Topics.Grow(t.Context(), f.topic.ID, topic.Growth{Partitions: 3}))
	f.produce(2, 4)
	check.Must(f.Log.DeleteRecords(t.Context(), f.partition(2), -1))
	f.retain()
	f.verify()
	check.OK(t, f.writeOut(1<<20))
	f.verify()
}
