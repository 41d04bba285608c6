package kafka

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

// isMuted reports whether a request goes unanswered while another connection's are served.
func isMuted(b *broker, conn *rawConn) bool {
	conn.send(&kmsg.ApiVersionsRequest{})
	call[*kmsg.ApiVersionsResponse](b.dial(), &kmsg.ApiVersionsRequest{})
	check.OK(b.t, conn.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	_, err := conn.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func TestAProducerOverItsQuotaIsAnsweredAndThenNotHeard(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("t", 1)
	conn := b.dial()
	produce := func(bytes int) *kmsg.ProduceResponse {
		return call[*kmsg.ProduceResponse](conn, produceRequest(9, "t", 0, batchOf(strings.Repeat("x", bytes))))
	}
	alterQuotas(conn, quotaFor("client-id=other", producerRate(1)), quotaFor("user=ANONYMOUS", quotaOp{Key: "consumer_byte_rate", Value: 1}))
	check.Equal(t, "throttle under others' quotas", produce(100_000).ThrottleMillis, 0)

	alterQuotas(conn, quotaFor("user=ANONYMOUS client-id=test", producerRate(100_000)))
	check.Equal(t, "a short throttle", produce(1_005_000).ThrottleMillis/10, 5)
	alterQuotas(conn, quotaFor("user=ANONYMOUS client-id=test", producerRate(1000))) // heard once that is over
	resp := produce(1000)
	hasCode(t, "the write", resp.Topics[0].Partitions[0].ErrorCode, nil)
	check.Equal(t, "a long throttle", resp.ThrottleMillis, 600_000)
	check.Equal(t, "muted", isMuted(b, conn), true)
}

func TestAConsumerUnderAQuotaGetsASecondsWorthAtATime(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("t", 1)
	conn, small, large := b.dial(), batchOf(strings.Repeat("x", 300)), batchOf(strings.Repeat("x", 500_000))
	for _, sent := range [][]byte{small, small, small, large} {
		produced(conn, produceRequest(9, "t", 0, sent))
	}
	alterQuotas(conn, quotaFor("user", quotaOp{Key: "consumer_byte_rate", Value: 1000}))
	req := fetchRequest(12, "t", 0)
	req.MinBytes, req.MaxWaitMillis = 1<<20, 600_000
	resp := call[*kmsg.FetchResponse](conn, req)
	check.Equal(t, "bytes", len(resp.Topics[0].Partitions[0].RecordBatches), 2*len(small))
	check.Equal(t, "throttle within the burst", resp.ThrottleMillis, 0)

	resp = call[*kmsg.FetchResponse](conn, fetchRequest(12, "t", 3))
	check.Equal(t, "a batch over the quota", len(resp.Topics[0].Partitions[0].RecordBatches), len(large))
	check.Equal(t, "throttle in tens of seconds", resp.ThrottleMillis/10_000, 49)
	check.Equal(t, "muted", isMuted(b, conn), true)
}
