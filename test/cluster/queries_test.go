package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/client"
)

const (
	theTable = "tables." + topicName
	theTopic = "topics." + topicName

	queryPause = time.Second
	// tableQueries is how many queries read the table for each that reads the whole log.
	tableQueries = 10
)

var columnsOf = map[string]string{theTable: "writer, n", theTopic: "_value->>'writer', (_value->>'n')::BIGINT"}

// startAsker keeps querying through one broker, while it is in service.
func (w *workload) startAsker(b *broker) {
	w.expect(asker(b), b, noPartition)
	w.askers.run(func(ctx context.Context) {
		for n := 1; ctx.Err() == nil; n++ {
			for !b.inService.Load() && pause(ctx, writePause) {
			}
			from, began := theTable, w.now()
			if n%tableQueries == 0 && w.minio == nil { // on S3 that takes thousands of requests
				from = theTopic
			}
			if err := w.ask(ctx, b, from); err != nil && ctx.Err() == nil {
				w.complain(asker(b), began, err, false)
			}
			pause(ctx, queryPause)
		}
	})
}

func asker(b *broker) string { return "sql-on-" + b.name }

// ask reads every row of the table or the topic, and records the result if it is whole.
func (w *workload) ask(ctx context.Context, b *broker, from string) error {
	q := query{Asker: asker(b), From: from, Began: w.now()}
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
	return b.api.QueryRows(ctx, sql, func([]client.Column) {}, func(row []json.RawMessage) error {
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
