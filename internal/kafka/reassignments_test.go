package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestAReassignmentIsCheckedAndMovesNothing(t *testing.T) {
	first, second := startPair(t)
	first.Env.Topic("t", 1)
	conn, one, other := second.dial(), int32(first.server.Cluster.Self().ID), int32(second.server.Cluster.Self().ID)
	reassign := func(version int16, index int32, replicas ...int32) int16 {
		return call[*kmsg.AlterPartitionAssignmentsResponse](conn, &kmsg.AlterPartitionAssignmentsRequest{
			Version: version, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
				{Topic: "t", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: index, Replicas: replicas}}},
			},
		}).Topics[0].Partitions[0].ErrorCode
	}
	upToVersion(t, 1, func(t *testing.T, version int16, _ string) {
		hasCode(t, "to a live broker", reassign(version, 0, other), nil)
		hasCode(t, "to an unknown broker", reassign(version, 0, 77), kerr.InvalidReplicaAssignment)
		hasCode(t, "to no broker", reassign(version, 0, []int32{}...), kerr.InvalidReplicaAssignment)
		hasCode(t, "an unknown partition", reassign(version, 1, one), kerr.UnknownTopicOrPartition)
		hasCode(t, "cancelling", reassign(version, 0), kerr.NoReassignmentInProgress)
	})
	hasCode(t, "more replicas", reassign(0, 0, one, other), nil)
	hasCode(t, "more replicas where that is forbidden", reassign(1, 0, one, other), kerr.InvalidReplicationFactor)
	listed := call[*kmsg.ListPartitionReassignmentsResponse](conn, &kmsg.ListPartitionReassignmentsRequest{})
	hasCode(t, "listing", listed.ErrorCode, nil)
	check.Equal(t, "topics under way", len(listed.Topics), 0)
}

func TestNoElectionIsNeeded(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("t", 1)
	conn := b.dial()
	upToVersion(t, 2, func(t *testing.T, version int16, _ string) {
		req := &kmsg.ElectLeadersRequest{Version: version}
		check.Equal(t, "results for all partitions", len(call[*kmsg.ElectLeadersResponse](conn, req).Topics), 0)
		req.Topics = []kmsg.ElectLeadersRequestTopic{{Topic: "t", Partitions: []int32{0, 1}}}
		results := call[*kmsg.ElectLeadersResponse](conn, req).Topics[0].Partitions
		hasCode(t, "a partition", results[0].ErrorCode, kerr.ElectionNotNeeded)
		hasCode(t, "an unknown one", results[1].ErrorCode, kerr.UnknownTopicOrPartition)
	})
	hasCode(t, "an unknown type", call[*kmsg.ElectLeadersResponse](conn, &kmsg.ElectLeadersRequest{Version: 2, ElectionType: 9}).ErrorCode, kerr.InvalidRequest)
}

func TestAReplicaCanOnlyStayInTheStore(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("t", 1)
	conn, partitions := b.dial(), []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: "t", Partitions: []int32{0, 1}}}
	upToVersion(t, 2, func(t *testing.T, version int16, _ string) {
		results := call[*kmsg.AlterReplicaLogDirsResponse](conn, &kmsg.AlterReplicaLogDirsRequest{
			Version: version, Dirs: []kmsg.AlterReplicaLogDirsRequestDir{{Dir: b.Env.Store.String(), Topics: partitions}, {Dir: "/other", Topics: partitions}},
		}).Topics
		hasCode(t, "to the store", results[0].Partitions[0].ErrorCode, nil)
		hasCode(t, "an unknown partition", results[0].Partitions[1].ErrorCode, kerr.UnknownTopicOrPartition)
		hasCode(t, "to another directory", results[1].Partitions[0].ErrorCode, kerr.LogDirNotFound)
	})
}
