package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/batch"
)

const (
	// fetchVersion is the last that is not flexible.
	fetchVersion           = 11
	prebuiltPartitionBytes = 1 << 20 // the Java client's default
)

// consumePrebuilt reads one consumer's share of the partitions until ctx ends, and checks each batch's checksum and offset.
func (r *run) consumePrebuilt(parent context.Context, consumer int) error {
	all, ctx := errgroup.WithContext(parent)
	var tallying sync.Mutex
	for addr, led := range r.prebuilt.leaders {
		var share []kmsg.FetchRequestTopicPartition
		for _, partition := range led {
			if r.reads(consumer, partition) {
				p := kmsg.NewFetchRequestTopicPartition()
				p.Partition, p.PartitionMaxBytes = partition, prebuiltPartitionBytes
				share = append(share, p)
			}
		}
		all.Go(func() error {
			conn, err := r.dialWire(ctx, addr)
			for err == nil && len(share) > 0 {
				var messages int64
				if messages, err = r.fetchOnce(conn, share); messages > 0 {
					tallying.Lock()
					r.read[consumer].count.Add(messages)
					r.read[consumer].last = r.now()
					tallying.Unlock()
				}
			}
			return err
		})
	}
	if err := all.Wait(); err != nil && parent.Err() == nil {
		return fmt.Errorf("consume: %w", err)
	}
	return nil
}

// fetchOnce advances the share, and moves the partitions that it got something from to its end.
func (r *run) fetchOnce(conn *wire, share []kmsg.FetchRequestTopicPartition) (messages int64, _ error) {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.MaxWaitMillis, req.MinBytes, req.MaxBytes = fetchVersion, 500, 1, fetchBytes
	req.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic, Partitions: share}}
	if _, err := conn.Write(encodeRequest(req)); err != nil {
		return 0, err
	}
	resp := kmsg.FetchResponse{Version: fetchVersion}
	if err := conn.receive(&resp); err != nil || resp.ErrorCode != 0 {
		return 0, errorOr(err, resp.ErrorCode)
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				return 0, kerr.ErrorForCode(p.ErrorCode)
			}
			i := slices.IndexFunc(share, func(asked kmsg.FetchRequestTopicPartition) bool { return asked.Partition == p.Partition })
			if len(p.RecordBatches) == 0 || i < 0 {
				continue
			}
			served := share[i]
			next, err := r.prebuilt.follow(p.RecordBatches, served.FetchOffset)
			if err != nil {
				return 0, fmt.Errorf("%w: partition %d: %w", ErrVerification, p.Partition, err)
			}
			messages, served.FetchOffset = messages+next-served.FetchOffset, next
			copy(share[i:], share[i+1:])
			share[len(share)-1] = served
		}
	}
	return messages, nil
}

func errorOr(err error, code int16) error {
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(code)
}

// follow returns the offset after the whole batches in data. Kafka may cut the last one short.
func (p *prebuilt) follow(data []byte, next int64) (int64, error) {
	for b, rest, cut := batch.Cut(data); cut == nil; b, rest, cut = batch.Cut(rest) {
		if int64(b.BaseOffset()) != next || b.Count() != p.batch.Count() {
			return 0, fmt.Errorf("offset %d is followed by %d records at %d", next-1, b.Count(), b.BaseOffset())
		}
		if err := b.Verify(); err != nil {
			return 0, err
		}
		next = int64(b.EndOffset())
	}
	return next, nil
}
