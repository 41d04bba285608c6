package scale

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
)

const (
	partitionsEach = 10                     // in a topic, and so for a connection
	fetchWait      = 500 * time.Millisecond // the default of the Java client and of librdkafka
)

// BenchmarkIdle gives each connection a topic, writes a record to each partition, and then measures the broker:
// with the connections silent, with one waiting on all the partitions, and with each waiting on its own.
func BenchmarkIdle(b *testing.B) {
	for _, count := range []int{500, 1000, 2000} {
		b.Run(fmt.Sprintf("%d-partitions-%d-connections", count*partitionsEach, count), func(b *testing.B) {
			broker := startBroker(b)
			addr := broker.ask("usage").Addr
			conns := make([]*conn, count)
			for i := range conns {
				conns[i] = &conn{check.Must(net.Dial("tcp", addr))}
				defer conns[i].Close()
			}
			topics := conns[0].create(count)
			var writing sync.WaitGroup
			for i, c := range conns {
				writing.Go(func() { c.write(topics[i]) })
			}
			writing.Wait()

			b.ReportMetric(0, "ns/op")
			b.ReportMetric(broker.percentCPU(), "%cpu-silent")
			stop := consume(conns[:1], topics)
			b.ReportMetric(broker.percentCPU(), "%cpu-one-waits")
			stop()
			defer consume(conns, topics)()
			b.ReportMetric(broker.percentCPU(), "%cpu-all-wait")
			used := broker.ask("collect")
			b.ReportMetric(float64(used.ResidentBytes)/1e6, "MB-resident")
			b.ReportMetric(float64(used.LiveBytes)/1e6, "MB-live")
		})
	}
}

type createdTopic = kmsg.CreateTopicsResponseTopic

// consume shares the topics out among the connections, which wait for more records until stop is called.
func consume(conns []*conn, topics []createdTopic) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var consuming sync.WaitGroup
	for i, share := range slices.Collect(slices.Chunk(topics, len(topics)/len(conns))) {
		consuming.Go(func() {
			time.Sleep(rand.N(fetchWait)) // consumers do not keep step
			conns[i].wait(ctx, share)
		})
	}
	return func() {
		cancel()
		consuming.Wait()
	}
}

// conn is one socket, which a client library would not promise. It panics on any failure.
type conn struct{ net.Conn }

func call[R kmsg.Response](c *conn, req kmsg.Request) R {
	const headerBytes = 5 // of a reply at a flexible version
	check.Must(c.Write(kmsg.NewRequestFormatter().AppendRequest(nil, req, 1)))
	var size [4]byte
	check.Must(io.ReadFull(c, size[:]))
	reply, resp := make([]byte, binary.BigEndian.Uint32(size[:])), req.ResponseKind()
	check.Must(io.ReadFull(c, reply))
	return check.Must(resp, resp.ReadFrom(reply[headerBytes:])).(R)
}

func mustBeZero(code int16) { check.Must(code, kerr.ErrorForCode(code)) }

func (c *conn) create(count int) []createdTopic {
	req := &kmsg.CreateTopicsRequest{Version: 7}
	for i := range count {
		req.Topics = append(req.Topics, kmsg.CreateTopicsRequestTopic{Topic: fmt.Sprint("topic-", i), NumPartitions: partitionsEach, ReplicationFactor: 1})
	}
	topics := call[*kmsg.CreateTopicsResponse](c, req).Topics
	for _, t := range topics {
		mustBeZero(t.ErrorCode)
	}
	return topics
}

func (c *conn) write(t createdTopic) {
	records := batch.Build(batch.Anonymous, batch.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, 100)})
	req := &kmsg.ProduceRequest{Version: 9, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{Topic: t.Topic}}}
	for index := range t.NumPartitions {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: index, Records: records})
	}
	for _, p := range call[*kmsg.ProduceResponse](c, req).Topics[0].Partitions {
		mustBeZero(p.ErrorCode)
	}
}

// wait fetches in a session from the end of the topics, and closes it when ctx ends.
func (c *conn) wait(ctx context.Context, topics []createdTopic) {
	req := &kmsg.FetchRequest{Version: 13, ReplicaID: -1, MaxWaitMillis: int32(fetchWait.Milliseconds()), MaxBytes: 50 << 20}
	for _, t := range topics {
		asked := kmsg.FetchRequestTopic{TopicID: t.TopicID}
		for index := range t.NumPartitions {
			asked.Partitions = append(asked.Partitions, kmsg.FetchRequestTopicPartition{Partition: index, FetchOffset: 1, PartitionMaxBytes: 1 << 20})
		}
		req.Topics = append(req.Topics, asked)
	}
	for ctx.Err() == nil {
		resp := call[*kmsg.FetchResponse](c, req)
		if mustBeZero(resp.ErrorCode); req.SessionEpoch > 0 && len(resp.Topics) > 0 {
			panic("an idle session has news")
		}
		req.SessionID, req.SessionEpoch, req.MinBytes, req.Topics = resp.SessionID, req.SessionEpoch+1, 1, nil
	}
	req.SessionEpoch = -1
	call[*kmsg.FetchResponse](c, req)
}
