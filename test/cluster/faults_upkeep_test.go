package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	doomedTopic = "doomed"
	// doomedColumn tells the files of the doomed topic's table from the others.
	doomedColumn = "doomed_column"
	doomedFiles  = 4
	rowsPerFile  = 3000

	// sweeps is long enough for a file that nothing pins to be deleted.
	sweeps = 3 * time.Second
)

func doomedRecord(writer string, n, column int) *kgo.Record {
	return &kgo.Record{Topic: doomedTopic, Value: fmt.Appendf(nil, `{"writer":%q,"n":%d,"%s%d":1}`, writer, n, doomedColumn, column)}
}

// deleteInUse deletes a topic's records and then the topic, under a writer, a
// reader and a query that is part of the way through its files. The query must
// still get every row, and the files must go once it has. The topic shares its
// segments with the history's, and has the same name each time.
func (t *trial) deleteInUse() {
	t.createTopic(doomedTopic)
	asked := t.anyBroker()
	want := t.fillDoomed(asked)
	files := t.doomedFiles()
	check.Equal(t.t, "the table has several files", len(files) >= doomedFiles, true)

	finishQuery := t.startLongQuery(asked)
	users := t.startDoomedUsers()
	var everything kadm.Offsets
	for _, p := range everyPartition {
		everything.AddOffset(doomedTopic, p, -1, -1)
	}
	trimmed, err := t.admin.DeleteRecords(t.t.Context(), everything)
	check.OK(t.t, errors.Join(err, trimmed.Error()))
	deleted, err := kadm.NewClient(t.newClient()).DeleteTopic(t.t.Context(), doomedTopic)
	check.OK(t.t, errors.Join(err, deleted.Err))
	pause(t.t.Context(), sweeps)
	users.stop()

	stored := t.list("tables")
	for _, name := range files {
		check.Equal(t.t, name+" outlived its table while a query had it", slices.Contains(stored, name), true)
	}
	check.Equal(t.t, "the long query's rows", finishQuery(), want)
	await(t.t, "the deleted table's files go", func(context.Context) error {
		left := t.doomedFiles()
		return unless(len(left) == 0, "%v are left", left)
	})
}

// fillDoomed gives the table several files, and returns its rows.
func (t *trial) fillDoomed(b *broker) (rows [partitions]digest) {
	producer := t.newClient(impatient()...)
	for file := range doomedFiles {
		var records []*kgo.Record
		for n := range rowsPerFile {
			records = append(records, doomedRecord("filler", file*rowsPerFile+n, file))
		}
		check.OK(t.t, producer.ProduceSync(t.t.Context(), records...).FirstErr())
		for n, r := range records {
			rows[r.Partition] = rows[r.Partition].with(r.Offset, message{"filler", file*rowsPerFile + n})
		}
		// The new column has the tail written out.
		check.OK(t.t, b.api.QueryCSV(t.t.Context(), "SELECT count(*) FROM "+doomedTopic, io.Discard))
	}
	return rows
}

func (t *trial) doomedFiles() []string {
	return slices.DeleteFunc(t.list("tables"), func(name string) bool {
		var content []byte
		file, err := t.store.Open(t.t.Context(), name, 0)
		if err == nil {
			defer file.Close()
			content, err = io.ReadAll(file)
		}
		if !errors.Is(err, store.ErrNotFound) {
			check.OK(t.t, err)
		}
		return !bytes.Contains(content, []byte(doomedColumn))
	})
}

// startLongQuery stops reading after the first row, of a result too large for any buffer on the way.
func (t *trial) startLongQuery(b *broker) (finish func() [partitions]digest) {
	var rows [partitions]digest
	started, resumed, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	t.askers.run(func(ctx context.Context) {
		hold := sync.OnceFunc(func() {
			close(started)
			select {
			case <-resumed:
			case <-ctx.Done():
			}
		})
		ended <- scan(ctx, b, "SELECT _partition, _offset, writer, n, repeat(writer, 500) FROM "+doomedTopic, func(partition int32, offset int64, m message) {
			hold()
			rows[partition] = rows[partition].with(offset, m)
		})
	})
	select {
	case <-started:
	case err := <-ended:
		t.t.Fatalf("the long query got no row: %v", err)
	}
	return func() [partitions]digest {
		close(resumed)
		check.OK(t.t, <-ended)
		return rows
	}
}

// startDoomedUsers returns once a writer and a reader are at work. They may be told only that the topic has gone.
func (t *trial) startDoomedUsers() *crew {
	const name = "doomed-user"
	users, client := newCrew(t.t), t.newClient(impatient(kgo.ConsumeTopics(doomedTopic))...)
	complain := func(ctx context.Context, err error) {
		if err != nil && ctx.Err() == nil && !errors.Is(err, kerr.UnknownTopicOrPartition) && !errors.Is(err, kerr.UnknownTopicID) {
			t.complain(name, t.now(), err, true)
		}
	}
	check.OK(t.t, client.ProduceSync(t.t.Context(), doomedRecord(name, 0, 0)).FirstErr())
	check.OK(t.t, client.PollRecords(t.t.Context(), 1).Err())
	users.run(func(ctx context.Context) {
		defer client.Close()
		for n := 1; pause(ctx, writePause/10); n++ {
			client.Produce(ctx, doomedRecord(name, n, 0), func(_ *kgo.Record, err error) { complain(ctx, err) })
		}
	})
	users.run(func(ctx context.Context) {
		for pause(ctx, writePause/10) {
			client.PollRecords(ctx, 100).EachError(func(_ string, _ int32, err error) { complain(ctx, err) })
		}
	})
	return users
}

// watchStore returns, for each folder, how many files there have been and how many of them have gone.
func (t *trial) watchStore() (seen, gone map[string]int) {
	now := map[string]bool{}
	for _, name := range slices.Concat(t.list("log"), t.list("index"), t.list("tables")) {
		now[name], t.storedOnce[name] = true, true
	}
	seen, gone = map[string]int{}, map[string]int{}
	for name := range t.storedOnce {
		if seen[path.Dir(name)]++; !now[name] {
			gone[path.Dir(name)]++
		}
	}
	return seen, gone
}

// awaitUpkeep keeps the load on until each kind of upkeep has raced with it.
func (t *trial) awaitUpkeep() {
	const moreThanFaultsLeave = 100
	await(t.t, "upkeep has run", func(ctx context.Context) error {
		seen, gone := t.watchStore()
		err := errors.Join(
			unless(seen["index"] > 0, "no index has been folded"),
			unless(gone["tables"] > 0, "no table's files have been merged"),
			unless(t.minio == nil || gone["log"] > moreThanFaultsLeave, "no small objects have been merged"))
		if err == nil {
			t.note("files made: %v; replaced or deleted: %v", seen, gone)
		} else {
			pause(ctx, time.Second) // listing is not cheap
		}
		return err
	})
}
