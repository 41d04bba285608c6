package migrate

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
)

// Every message format begins with an offset, a length and, at the same place, its number.
const (
	atLength    = 8
	prefixBytes = 12
	atFormat    = 16
	batchFormat = 2
)

// committed returns the batches of a fetch that hold committed records from an offset on.
func committed(fetched *kmsg.FetchResponseTopicPartition, from offset) (run, error) {
	found, aborts := run{end: from}, newAborts(fetched.AbortedTransactions)
	for rest := fetched.RecordBatches; len(rest) > atFormat; {
		size := prefixBytes + int64(binary.BigEndian.Uint32(rest[atLength:]))
		if size > int64(len(rest)) {
			break // Kafka cuts the last one short
		}
		b, err := decode(rest[:size])
		if err != nil {
			return run{}, err
		}
		if rest = rest[size:]; !aborts.hide(b) && b.Count() > 0 && b.EndOffset() > found.end {
			found.batches = append(found.batches, b)
		}
		found.end = max(found.end, b.EndOffset())
	}
	return found, nil
}

func decode(entry []byte) (batch.Batch, error) {
	if len(entry) > atFormat && entry[atFormat] < batchFormat {
		return upgrade(entry)
	}
	b, _, err := batch.Cut(entry)
	if err != nil {
		return nil, err
	}
	return b, b.Verify()
}

var decompressor = kgo.DefaultDecompressor()

// upgrade makes a batch of a message from before Kafka 0.11, which may wrap others.
func upgrade(message []byte) (batch.Batch, error) {
	old, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: message}, decompressor, nil)
	if old.Err != nil || len(old.Records) == 0 {
		return nil, cmp.Or(old.Err, batch.ErrCorrupt)
	}
	first, last := old.Records[0], old.Records[len(old.Records)-1]
	codec := batch.Codec(first.Attrs.CompressionType())
	return batch.BuildBetween(offset(first.Offset), offset(last.Offset)+1, codec, func(yield func(*batch.Record, error) bool) {
		for _, r := range old.Records {
			record := batch.Record{Offset: offset(r.Offset), Timestamp: batch.NoTimestamp, Key: r.Key, Value: r.Value}
			if !r.Timestamp.IsZero() {
				record.Timestamp = r.Timestamp.UnixMilli()
			}
			if !yield(&record, nil) {
				return
			}
		}
	})
}

// aborts follows the aborted transactions through one fetch's batches.
type aborts struct {
	ahead    []kmsg.FetchResponseTopicPartitionAbortedTransaction // by first offset
	aborting map[int64]bool                                       // by producer
}

func newAborts(listed []kmsg.FetchResponseTopicPartitionAbortedTransaction) *aborts {
	slices.SortFunc(listed, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return &aborts{listed, map[int64]bool{}}
}

// hide reports whether the next batch is a marker or is aborted.
func (a *aborts) hide(b batch.Batch) bool {
	for ; len(a.ahead) > 0 && offset(a.ahead[0].FirstOffset) < b.EndOffset(); a.ahead = a.ahead[1:] {
		a.aborting[a.ahead[0].ProducerID] = true
	}
	producer := b.Origin().ProducerID
	if b.Control() && b.Count() > 0 && !b.Commits() {
		delete(a.aborting, producer)
	}
	return b.Control() || b.Transactional() && a.aborting[producer]
}
