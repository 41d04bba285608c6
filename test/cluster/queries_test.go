package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/wire"
)

const (
	asker    = "sql"
	theTable = "tables." + topicName
	theTopic = "topics." + topicName

	queryPause = 300 * time.Millisecond
	// tableQueries is how many queries read the table for each that reads the whole log.
	tableQueries = 10
)

var columnsOf = map[string]string{theTable: "writer, n", theTopic: "_value->>'writer', (_value->>'n')::BIGINT"}

// startAsker queries through each broker that is in service in turn. It goes on
// without the answer of one that leaves service, which is recorded if it comes.
func (w *workload) startAsker() {
	w.expect(asker, nil, noPartition)
	w.askers.run(func(ctx context.Context) {
		for n := 1; pause(ctx, queryPause); n++ {
			b, from := w.brokers[n%len(w.brokers)], theTable
			if n%tableQueries == 0 && w.minio == nil { // on S3 that takes thousands of requests
				from = theTopic
			}
			if b.inService.Load() {
				for ended := w.startQuery(b, from); !ended.Load() && b.inService.Load() && pause(ctx, writePause/4); {
				}
			}
		}
	})
}

func (w *workload) startQuery(b *broker, from string) (ended *atomic.Bool) {
	ended = new(atomic.Bool)
	w.askers.run(func(ctx context.Context) {
		defer ended.Store(true)
		began := w.now()
		if err := w.ask(ctx, b, from); err != nil && ctx.Err() == nil {
			w.complain(asker+"-on-"+b.name, began, err, false)
		}
	})
	return ended
}

// ask reads every row of the table or the topic, and records the result if it is whole.
func (w *workload) ask(ctx context.Context, b *broker, from string) error {
	q := query{Broker: b.name, From: from, Began: w.now()}
	err := scan(ctx, b, fmt.Sprintf("SELECT _partition, _offset, %s FROM %s", columnsOf[from], from), func(partition int32, offset int64, m message) {
		q.Rows[partition] = q.Rows[partition].with(offset, m)
	})
	if err == nil {
		w.addQuery(q)
	}
	return err
}

// scan runs a query whose first columns are a partition, an offset and a message's two fields.
func scan(ctx context.Context, b *broker, sql string, each func(partition int32, offset int64, _ message)) error {
	return b.api.QueryRows(ctx, sql, func([]wire.Column) {}, func(row []json.RawMessage) error {
		var partition int32
		var offset int64
		var m message
		err := errors.Join(json.Unmarshal(row[0], &partition), json.Unmarshal(row[1], &offset), json.Unmarshal(row[2], &m.Writer), json.Unmarshal(row[3], &m.N))
		if err == nil {
			each(partition, offset, m)
		}
		return err
	})
}
