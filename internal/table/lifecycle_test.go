package table

import (
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestATableStartsWithWhatItsTopicStillHas(t *testing.T) {
	f := newFixture(t, eager(), 3)
	f.produce(0, 900)
	f.produce(1, 4)
	check.Equal(t, "tables", len(f.list()), 0)
	check.Must(f.Log.DeleteRecords(t.Context(), f.partition(1), 2))
	delete(f.want, "1/0")
	delete(f.want, "1/1")

	f.alter(topic.TableFormatConfig, topic.FormatJSON)
	f.verify()
	f.awaitWriteOut()
	f.verify()
	s, _ := f.state()
	check.Equal(t, "still backfilling", s.Backfill != nil, false)
}

func TestTheTailIsHeldUntilItIsWrittenOut(t *testing.T) {
	for name, expire := range map[string]func(*fixture){
		"retention":     func(f *fixture) { f.alter("retention.bytes", "0") },
		"DeleteRecords": func(f *fixture) { check.Must(f.Log.DeleteRecords(t.Context(), f.partition(0), -1)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, manual(), 1, withTable)
			f.addFiles(1)
			f.produce(0, 50)
			expire(f)
			f.retain()
			f.verify()
			check.Equal(t, "the log is empty", f.logBytes() == 0, false)

			check.OK(t, f.writeOut(1<<20))
			f.retain()
			check.Equal(t, "bytes in the log", f.logBytes(), 0)
			f.verify()
		})
	}
}

func TestDroppingLeavesNothing(t *testing.T) {
	for name, drop := range map[string]func(*fixture){
		"with the topic":  func(f *fixture) { check.OK(f.t, f.Topics.Delete(t.Context(), f.topic.ID)) },
		"with the config": func(f *fixture) { f.alter(topic.TableFormatConfig, ""); f.alter("retention.bytes", "0") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, manual(), 1, withTable)
			f.addFiles(3)
			f.produce(0, 5)
			drop(f)
			snapshot := check.Must(f.snapshot())
			check.Equal(t, "sources", len(snapshot.Sources), 0)
			snapshot.Close()

			f.open(eager())
			check.Eventually(t, "only the roster's key is left", func() bool {
				return len(check.Must(f.Catalog.Scan(t.Context(), catalog.Prefix("x/")))) == 1
			})
			f.retain()
			check.Equal(t, "files", f.storedFiles(), 0)
			check.Equal(t, "bytes in the log", f.logBytes(), 0)
		})
	}
}

func TestATableDoesNotInheritFromItsNamesake(t *testing.T) {
	f := newFixture(t, manual(), 1, withTable)
	f.send(0, `,"old":1`, "0.5")
	f.verify()
	f.produce(0, 5)
	f.verify()
	check.OK(t, f.Topics.Delete(t.Context(), f.topic.ID))

	f.topic = f.Topic(events, 1, withTable)
	clear(f.want)
	f.produce(0, 2)
	f.verify()
	check.OK(t, f.tables.purge(t.Context()))
	check.Equal(t, "files", f.storedFiles(), 1)
	check.Equal(t, "columns", len(f.info().Schema.Columns()), 8)
	f.verify()
}
