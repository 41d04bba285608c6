package crash

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
)

var errTableDiffers = errors.New("the table differs from the log")

// contents is each partition's messages, by offset.
type contents [partitions][]message

// fetch returns the messages that follow an offset, as a consumer would get them.
func (m *machine) fetch(ctx context.Context, partition int32, from log.Offset, wait time.Duration) ([]message, error) {
	const maxBytes = 1 << 20
	reads := []log.Read{{Partition: m.partition(partition), Offset: from, MaxBytes: maxBytes}}
	defer m.log.Fetch(ctx, reads, log.Limits{MinBytes: 1, MaxBytes: maxBytes, MaxWait: wait})()
	var found []message
	for rest := slices.Concat(reads[0].Batches...); len(rest) > 0; {
		b, after, err := batch.Cut(rest)
		if err != nil {
			return nil, err
		}
		if found, err = appendMessages(found, b, from); err != nil {
			return nil, err
		}
		rest = after
	}
	return found, reads[0].Err
}

// appendMessages adds a batch to the messages that begin at an offset.
func appendMessages(found []message, b batch.Batch, from log.Offset) ([]message, error) {
	if err := b.Verify(); err != nil {
		return nil, err
	}
	for r, err := range b.Records() {
		if err != nil {
			return nil, err
		}
		var fields struct{ Producer, N int }
		err = json.Unmarshal(r.Value, &fields)
		m, due := message{fields.Producer, fields.N}, from+log.Offset(len(found))
		if err != nil || string(r.Value) != m.value() || r.Offset != due {
			return nil, fmt.Errorf("where offset %d is due, offset %d has %q", due, r.Offset, r.Value)
		}
		found = append(found, m)
	}
	return found, nil
}

// follow reads a partition's new records until the power fails. What it sees must stay.
func (m *machine) follow(ctx context.Context, partition int32, from log.Offset, l *ledger) error {
	for {
		found, err := m.fetch(ctx, partition, from, upkeepInterval)
		if m.isOff() {
			return nil
		}
		if err := errors.Join(err, l.promise(from, found)); err != nil {
			return fmt.Errorf("follow partition %d: %w", partition, err)
		}
		from += log.Offset(len(found))
	}
}

func (m *machine) readLog(ctx context.Context) (all contents, _ error) {
	for partition := range int32(partitions) {
		for {
			found, err := m.fetch(ctx, partition, log.Offset(len(all[partition])), 0)
			if err != nil {
				return all, fmt.Errorf("%w: read the log: %w", errLost, err)
			}
			if len(found) == 0 {
				break
			}
			all[partition] = append(all[partition], found...)
		}
	}
	return all, nil
}

// compareTable checks that the table has exactly the log's records.
func (m *machine) compareTable(ctx context.Context, inLog contents) error {
	var want []string
	for partition, messages := range inLog {
		for offset, each := range messages {
			want = append(want, fmt.Sprintf("%d %d %d %d %s", partition, offset, each.producer, each.n, each.filler()))
		}
	}
	sql := "SELECT concat_ws(' ', _partition, _offset, producer, n, filler, _extra, _error) FROM events ORDER BY _partition, _offset"
	if len(want) == 0 {
		sql = "SELECT _offset FROM events" // it has no columns of its own yet
	}
	got, err := m.query(ctx, sql)
	if err != nil {
		return fmt.Errorf("%w: read the table: %w", errLost, err)
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("%w: row %d is %q, not %q", errTableDiffers, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%w: it has %d rows, not %d", errTableDiffers, len(got), len(want))
	}
	return nil
}

func (m *machine) query(ctx context.Context, sql string) (rows []string, _ error) {
	result, err := m.queries.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		rows = append(rows, string(result.AppendText(nil, 0)))
	}
	return rows, result.Err()
}
