package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
)

const (
	fetchBytes    = 4 << 20
	fetchWait     = 500 * time.Millisecond
	fetchBackoff  = 250 * time.Millisecond
	readCommitted = 1 // an isolation level
	// emptyFetchesOfGap is how many fetches must bring nothing before a compacted log is taken to end in a gap.
	emptyFetchesOfGap = 3
)

var errNothingFetched = errors.New("the broker returns no records, though the partition goes on")

// run is what one fetch found of the offsets from one up to another.
type run struct {
	from, end offset
	batches   []batch.Batch // of committed records; the first may begin before from
	expired   bool          // the partition no longer has these offsets
}

// reader walks a partition as a read_committed consumer does. It sends its own
// fetches, since a consumer shows neither the batches nor a gap at the end.
type reader struct {
	cluster     *cluster
	partition   partition
	next, until offset
}

func (r *reader) done() bool { return r.next >= r.until }

// read returns the next run, which may reach past until.
func (r *reader) read(ctx context.Context) (run, error) {
	for began, empty := time.Now(), 0; ; {
		if r.next < r.partition.start {
			return r.advance(run{end: r.partition.start, expired: true}), nil
		}
		fetched, err := r.fetch(ctx)
		if err == nil {
			var found run
			if found, err = committed(fetched, r.next); err != nil {
				return run{}, r.wrap(err)
			} else if found.end > r.next {
				return r.advance(found), nil
			}
			// A slow read of tiered storage also brings nothing, but is never of a compacted topic.
			if err = errNothingFetched; r.partition.of.compacts() && len(fetched.RecordBatches) == 0 && offset(fetched.LastStableOffset) >= r.until {
				if empty++; empty == emptyFetchesOfGap {
					return r.advance(run{end: r.until}), nil
				}
			}
		}
		if ctx.Err() != nil || time.Since(began) > r.cluster.patience {
			return run{}, r.wrap(err)
		}
		pause(ctx, fetchBackoff)
		if now, err := r.cluster.revisit(ctx, r.partition); err == nil { // its leader or its start may have moved
			r.partition = now
		} else if errors.Is(err, errDeleted) {
			return run{}, r.wrap(err)
		}
	}
}

func (r *reader) advance(found run) run {
	found.from, r.next = r.next, found.end
	return found
}

func (r *reader) wrap(err error) error {
	return fmt.Errorf("read %s on the %s at offset %d: %w", r.partition, r.cluster.role, r.next, err)
}

func (r *reader) fetch(ctx context.Context) (*kmsg.FetchResponseTopicPartition, error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = r.partition.index, int64(r.next), fetchBytes
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MinBytes, req.MaxBytes, req.MaxWaitMillis = readCommitted, 1, fetchBytes, int32(fetchWait.Milliseconds())
	req.Topics = []kmsg.FetchRequestTopic{{Topic: r.partition.topic, TopicID: r.partition.of.id, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}

	client := <-r.cluster.fetchers
	defer func() { r.cluster.fetchers <- client }()
	resp, err := req.RequestWith(ctx, client.Broker(int(r.partition.leader)))
	if err != nil {
		return nil, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, cmp.Or(kerr.ErrorForCode(resp.ErrorCode), errNothingFetched) // as when a quota is exceeded
	}
	fetched := &resp.Topics[0].Partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}
