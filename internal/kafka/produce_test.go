package kafka

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func batchOf(value string) batch.Batch {
	return batch.Build(batch.Anonymous, batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)})
}

func sequenced(sequence int32) batch.Batch {
	return batch.Build(batch.Origin{ProducerID: 1, Sequence: sequence}, batch.Record{Timestamp: time.Now().UnixMilli()})
}

func produceRequest(version int16, topic string, partition int32, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: records}}},
	}}
}

func produced(conn *rawConn, req *kmsg.ProduceRequest) kmsg.ProduceResponseTopicPartition {
	return call[*kmsg.ProduceResponse](conn, req).Topics[0].Partitions[0]
}

func TestProduceAtEveryVersion(t *testing.T) {
	b := startBroker(t)
	orders := b.Env.Topic("orders", 1)
	conn := b.dial()
	upToVersion(t, b.server.apis[int16(kmsg.Produce)].maxVersion, func(t *testing.T, version int16, name string) {
		req := produceRequest(version, "orders", 0, batchOf(name))
		req.Topics[0].TopicID = orders.ID
		result := produced(conn, req)
		if version < 3 {
			hasCode(t, "a version for the old message formats", result.ErrorCode, kerr.UnsupportedVersion)
			return
		}
		hasCode(t, "produce", result.ErrorCode, nil)
		check.Equal(t, "offset", result.BaseOffset, int64(version-3))
		check.Equal(t, "append time", result.LogAppendTime, -1)
	})
}

func TestRefusedBatchesTakeNoOffset(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1, "max.message.bytes=1000", "message.timestamp.before.max.ms=60000")
	b.Env.Topic("keyed", 1, "cleanup.policy=compact")
	conn := b.dial()
	flipped, badAcks := batchOf("x"), produceRequest(9, "orders", 0, batchOf("x"))
	flipped[len(flipped)-2] ^= 1
	badAcks.Acks = 2
	for want, req := range map[*kerr.Error]*kmsg.ProduceRequest{
		kerr.CorruptMessage:          produceRequest(9, "orders", 0, flipped),
		kerr.MessageTooLarge:         produceRequest(9, "orders", 0, batchOf(strings.Repeat("x", 1000))),
		kerr.InvalidTimestamp:        produceRequest(9, "orders", 0, batch.Build(batch.Anonymous, batch.Record{Timestamp: 1})),
		kerr.InvalidRecord:           produceRequest(9, "keyed", 0, batchOf("no key")),
		kerr.UnknownTopicOrPartition: produceRequest(9, "orders", 1, batchOf("x")),
		kerr.InvalidRequiredAcks:     badAcks,
	} {
		result := produced(conn, req)
		hasCode(t, "refusal", result.ErrorCode, want)
		check.Equal(t, "offset", result.BaseOffset, -1)
		check.Equal(t, "has a reason", result.ErrorMessage != nil, true)
	}
	check.Equal(t, "first offset taken", produced(conn, produceRequest(9, "orders", 0, batchOf("x"))).BaseOffset, 0)
}

func TestAProducerLearnsWhichRecordsSpoiledItsBatch(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("keyed", 1, "cleanup.policy=compact")
	keyed, keyless := batch.Record{Key: []byte("k")}, batch.Record{}
	result := produced(b.dial(), produceRequest(8, "keyed", 0, batch.Build(batch.Anonymous, keyed, keyless, keyed, keyless)))
	hasCode(t, "refusal", result.ErrorCode, kerr.InvalidRecord)
	check.Same(t, "records", result.ErrorRecords, []kmsg.ProduceResponseTopicPartitionErrorRecord{{RelativeOffset: 1}, {RelativeOffset: 3}})
}

func TestLogAppendTimeReplacesTimestamps(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1, "message.timestamp.type=LogAppendTime")
	conn, before := b.dial(), time.Now().UnixMilli()
	result := produced(conn, produceRequest(9, "orders", 0, batch.Build(batch.Anonymous, batch.Record{Timestamp: 1})))
	check.Equal(t, "is the broker's time", result.LogAppendTime >= before, true)
	stored := batch.Batch(fetched(conn, fetchRequest(12, "orders", 0)).RecordBatches)
	check.OK(t, stored.Verify())
	check.Equal(t, "timestamp type", stored.LogAppendTime(), true)
	check.Equal(t, "timestamp", stored.MaxTimestamp(), result.LogAppendTime)
}

func TestRepliesKeepTheirOrderAndAcksZeroHasNone(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1)
	conn := b.dial()
	loud, silent := produceRequest(9, "orders", 0, batchOf("x")), produceRequest(9, "orders", 0, batchOf("x"))
	silent.Acks = 0
	const pairs = 300
	for range pairs {
		conn.send(silent)
		conn.send(loud)
	}
	conn.send(listRequest(7, "orders", latestOffset))
	for i := range int64(pairs) {
		check.Equal(t, "offset", receive[*kmsg.ProduceResponse](conn, loud).Topics[0].Partitions[0].BaseOffset, 2*i+1)
	}
	check.Equal(t, "end", receive[*kmsg.ListOffsetsResponse](conn, listRequest(7, "", 0)).Topics[0].Partitions[0].Offset, 2*pairs)

	silent.Topics[0].Topic = "missing"
	conn.send(silent)
	check.Equal(t, "closed after a silent failure", conn.closedByBroker(), true)
}

func startFaultyBroker(t *testing.T) (*broker, *storetest.Faulty) {
	faulty := storetest.NewFaulty(storetest.New(t))
	b := startBroker(t, func(c *log.Config) { c.Store = faulty })
	b.Env.Topic("orders", 1)
	return b, faulty
}

func TestAFailedSyncIsAnsweredAndEndsTheConnection(t *testing.T) {
	b, faulty := startFaultyBroker(t)
	var fired atomic.Bool
	faulty.Inject(func(op storetest.Op, _ string) storetest.Fault {
		if op == storetest.Sync && !fired.Swap(true) {
			return storetest.Fail
		}
		return storetest.None
	})
	conn := b.dial()
	hasCode(t, "produce", produced(conn, produceRequest(9, "orders", 0, batchOf("lost"))).ErrorCode, kerr.KafkaStorageError)
	check.Equal(t, "closed", conn.closedByBroker(), true)
	check.Equal(t, "offset of the retry", produced(b.dial(), produceRequest(9, "orders", 0, batchOf("kept"))).BaseOffset, 0)
}

func TestAFullDiskRefusesOnlyProduce(t *testing.T) {
	b, faulty := startFaultyBroker(t)
	conn := b.dial()
	produced(conn, produceRequest(9, "orders", 0, batchOf("before")))
	faulty.SetSpace(func() store.Space { return store.Space{FreeBytes: 1 << 20, TotalBytes: 1 << 30} })
	check.Is(t, b.Env.Files.MeasureRoom(), store.ErrFull)

	refused := produced(conn, produceRequest(9, "orders", 0, sequenced(0)))
	hasCode(t, "produce", refused.ErrorCode, kerr.KafkaStorageError)
	check.Equal(t, "says what to do: "+*refused.ErrorMessage, strings.Contains(*refused.ErrorMessage, "delete a topic"), true)
	check.Equal(t, "fetch has records", len(fetched(conn, fetchRequest(12, "orders", 0)).RecordBatches) > 0, true)
	hasCode(t, "commit", commitCode(conn, commitRequest(8, "group", "orders", 0, 1)), nil)

	faulty.SetSpace(nil)
	check.OK(t, b.Env.Files.MeasureRoom())
	hasCode(t, "a batch that would overtake the refused one", produced(conn, produceRequest(9, "orders", 0, sequenced(1))).ErrorCode, kerr.KafkaStorageError)
	for sequence := range int32(2) {
		check.Equal(t, "offset of the retry", produced(conn, produceRequest(9, "orders", 0, sequenced(sequence))).BaseOffset, int64(1+sequence))
	}
}

func TestShutdownAnswersWhatIsUnderWay(t *testing.T) {
	b, faulty := startFaultyBroker(t)
	syncing := make(chan struct{})
	faulty.Inject(func(op storetest.Op, _ string) storetest.Fault {
		if op == storetest.Sync {
			close(syncing)
			<-b.server.draining.Done()
		}
		return storetest.None
	})
	conn, req := b.dial(), produceRequest(9, "orders", 0, batchOf("x"))
	conn.send(req)
	<-syncing
	go b.server.Shutdown(context.WithoutCancel(t.Context()))
	hasCode(t, "produce", receive[*kmsg.ProduceResponse](conn, req).Topics[0].Partitions[0].ErrorCode, nil)
	check.Equal(t, "closed", conn.closedByBroker(), true)
}
