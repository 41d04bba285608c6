package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
)

// fetchRequest reads partitions 0, 1 and so on from the offsets.
func fetchRequest(version int16, topic string, offsets ...int64) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.Topics = version, []kmsg.FetchRequestTopic{{Topic: topic}}
	for i, offset := range offsets {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = int32(i), offset, 1<<20
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	}
	return req
}

func fetched(conn *rawConn, req *kmsg.FetchRequest) kmsg.FetchResponseTopicPartition {
	return call[*kmsg.FetchResponse](conn, req).Topics[0].Partitions[0]
}

func TestFetchAtEveryVersion(t *testing.T) {
	b := startBroker(t)
	orders, conn := b.Env.Topic("orders", 3), b.dial()
	var want []byte
	for offset, value := range []string{"first", "second"} {
		sent := batchOf(value)
		produced(conn, produceRequest(9, "orders", 0, sent))
		sent.Place(batch.Offset(offset))
		want = append(want, sent...)
	}
	served := b.server.apis[int16(kmsg.Fetch)]
	for version := served.minVersion; version <= served.maxVersion; version++ {
		req := fetchRequest(version, "orders", 0, 0, 5, 0)
		req.Topics[0].TopicID = orders.ID
		parts := call[*kmsg.FetchResponse](conn, req).Topics[0].Partitions
		check.Same(t, "batches", parts[0].RecordBatches, want)
		check.Same(t, "ends", []int64{parts[0].HighWatermark, parts[0].LastStableOffset}, []int64{2, 2})
		for i, code := range []error{nil, kerr.OffsetOutOfRange, kerr.UnknownTopicOrPartition} {
			hasCode(t, "a partition with no records", parts[1+i].ErrorCode, code)
			check.Same(t, "records that are empty, not null", parts[1+i].RecordBatches, []byte{})
		}
	}
	hasCode(t, "an unknown topic id", fetched(conn, fetchRequest(13, "", 0)).ErrorCode, kerr.UnknownTopicID)
}

func TestAWaitingFetchWakesOnProduce(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1)
	conn, req := b.dial(), fetchRequest(12, "orders", 0)
	req.MinBytes, req.MaxWaitMillis = 1, 600_000
	conn.send(req)
	produced(b.dial(), produceRequest(9, "orders", 0, batchOf("x")))
	check.Equal(t, "has records", len(receive[*kmsg.FetchResponse](conn, req).Topics[0].Partitions[0].RecordBatches) > 0, true)
}
