package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestMetadata(t *testing.T) {
	b := startBroker(t)
	orders, conn := b.Env.Topic("orders", 3), b.dial()
	describe := func(version int16, create bool, topics ...kmsg.MetadataRequestTopic) []kmsg.MetadataResponseTopic {
		return call[*kmsg.MetadataResponse](conn, &kmsg.MetadataRequest{Version: version, AllowAutoTopicCreation: create, Topics: topics}).Topics
	}
	check.Equal(t, "topics for a null list", len(describe(12, false)), 1)
	check.Equal(t, "topics for an empty list", len(describe(12, false, []kmsg.MetadataRequestTopic{}...)), 0)
	check.Equal(t, "topics for an empty list at v0", len(describe(0, false, []kmsg.MetadataRequestTopic{}...)), 1)

	byID := describe(12, false, kmsg.MetadataRequestTopic{TopicID: orders.ID}, kmsg.MetadataRequestTopic{TopicID: [16]byte{1}})
	check.Equal(t, "name", *byID[0].Topic, "orders")
	check.Equal(t, "partitions", len(byID[0].Partitions), 3)
	check.Equal(t, "leader epoch", byID[0].Partitions[2].LeaderEpoch, -1)
	hasCode(t, "an unknown id", byID[1].ErrorCode, kerr.UnknownTopicID)
	hasCode(t, "a bad name", describe(12, true, kmsg.MetadataRequestTopic{Topic: new("a b")})[0].ErrorCode, kerr.InvalidTopicException)

	upToVersion(t, 13, func(t *testing.T, version int16, name string) {
		asked := kmsg.MetadataRequestTopic{Topic: &name}
		if version >= 4 {
			hasCode(t, "without creation", describe(version, false, asked)[0].ErrorCode, kerr.UnknownTopicOrPartition)
		}
		check.Equal(t, "partitions of a created topic", len(describe(version, true, asked)[0].Partitions), 1)
	})
}

func TestEachProducerGetsItsOwnID(t *testing.T) {
	conn, given := startBroker(t).dial(), map[int64]bool{-1: true}
	upToVersion(t, 5, func(t *testing.T, version int16, _ string) {
		resp := call[*kmsg.InitProducerIDResponse](conn, &kmsg.InitProducerIDRequest{Version: version, ProducerID: -1, ProducerEpoch: -1})
		hasCode(t, "init", resp.ErrorCode, nil)
		check.Equal(t, "given before", given[resp.ProducerID], false)
		given[resp.ProducerID] = true
	})
}
