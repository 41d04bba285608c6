package kafka

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

// What the cases name. All but newTopic exist, and someGroup has an offset in someTopic.
const someTopic, newTopic, someGroup, someTxn = "read", "new", "the-group", "the-transaction"

// accessCase is a request, and the ACLs that Kafka's documentation says it needs.
type accessCase struct {
	request kmsg.Request
	needs   []acl.Rule
	// hides is set for a listing, which leaves this name out instead of refusing.
	hides string
}

func onTopic(op acl.Operation) acl.Rule   { return grant(op, acl.Topic, someTopic) }
func onGroup(op acl.Operation) acl.Rule   { return grant(op, acl.Group, someGroup) }
func onTxn(op acl.Operation) acl.Rule     { return grant(op, acl.TransactionalID, someTxn) }
func onCluster(op acl.Operation) acl.Rule { return grant(op, acl.Cluster, acl.TheCluster.Name) }

func grant(op acl.Operation, kind acl.Kind, name string) acl.Rule {
	return acl.Rule{Resource: acl.Resource{Kind: kind, Name: name}, Operation: op}
}

func needing(request kmsg.Request, needs ...acl.Rule) accessCase {
	return accessCase{request: request, needs: needs}
}

func listing(request kmsg.Request, need acl.Rule) accessCase {
	return accessCase{request, []acl.Rule{need}, need.Name}
}

func logCases() []accessCase {
	transactional := produceRequest(9, someTopic, 0, sequenced(0).InTransaction())
	transactional.TransactionID = new(someTxn)
	return []accessCase{
		needing(produceRequest(9, someTopic, 0, batchOf("v")), onTopic(acl.Write)),
		needing(transactional, onTopic(acl.Write), onTxn(acl.Write)),
		needing(fetchRequest(12, someTopic, 0), onTopic(acl.Read)),
		needing(listRequest(7, someTopic, -1), onTopic(acl.Describe)),
		needing(&kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: new(someTopic)}}}, onTopic(acl.Describe)),
		listing(&kmsg.MetadataRequest{Version: 9}, onTopic(acl.Describe)),
		needing(&kmsg.MetadataRequest{Version: 9, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new(newTopic)}}},
			grant(acl.Describe, acl.Topic, newTopic), grant(acl.Create, acl.Topic, newTopic)),
		needing(&kmsg.OffsetForLeaderEpochRequest{Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
			{Topic: someTopic, Partitions: make([]kmsg.OffsetForLeaderEpochRequestTopicPartition, 1)},
		}}, onTopic(acl.Describe)),
		needing(&kmsg.ApiVersionsRequest{}),
		needing(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: plain}),
		needing(&kmsg.SASLAuthenticateRequest{}),
	}
}

func groupCases() []accessCase {
	return []accessCase{
		needing(&kmsg.FindCoordinatorRequest{CoordinatorKey: someGroup}, onGroup(acl.Describe)),
		needing(joinRequest(5, someGroup), onGroup(acl.Read)),
		needing(syncRequest(5, someGroup, "member"), onGroup(acl.Read)),
		needing(&kmsg.HeartbeatRequest{Group: someGroup}, onGroup(acl.Read)),
		needing(&kmsg.LeaveGroupRequest{Group: someGroup}, onGroup(acl.Read)),
		listing(&kmsg.ListGroupsRequest{}, onGroup(acl.Describe)),
		needing(&kmsg.DescribeGroupsRequest{Groups: []string{someGroup}}, onGroup(acl.Describe)),
		needing(&kmsg.DeleteGroupsRequest{Groups: []string{someGroup}}, onGroup(acl.Delete)),
		needing(commitRequest(8, someGroup, someTopic, 0, 1), onGroup(acl.Read), onTopic(acl.Read)),
		needing(&kmsg.OffsetFetchRequest{Version: 7, Group: someGroup, Topics: []kmsg.OffsetFetchRequestTopic{
			{Topic: someTopic, Partitions: []int32{0}},
		}}, onGroup(acl.Describe), onTopic(acl.Describe)),
		{&kmsg.OffsetFetchRequest{Version: 7, Group: someGroup}, []acl.Rule{onGroup(acl.Describe), onTopic(acl.Describe)}, someTopic},
		needing(&kmsg.OffsetDeleteRequest{Group: someGroup, Topics: []kmsg.OffsetDeleteRequestTopic{
			{Topic: someTopic, Partitions: make([]kmsg.OffsetDeleteRequestTopicPartition, 1)},
		}}, onGroup(acl.Delete), onTopic(acl.Read)),
		needing(firstHeartbeat(1, someGroup), onGroup(acl.Read), onTopic(acl.Describe)),
		needing(&kmsg.ConsumerGroupDescribeRequest{Groups: []string{someGroup}}, onGroup(acl.Describe)),
	}
}

func txnCases() []accessCase {
	return []accessCase{
		needing(&kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: 1, CoordinatorKey: someTxn}, onTxn(acl.Describe)),
		needing(initTransactions(), onTxn(acl.Write)),
		needing(&kmsg.InitProducerIDRequest{}, onCluster(acl.IdempotentWrite)),
		needing(&kmsg.AddPartitionsToTxnRequest{TransactionalID: someTxn, Topics: []kmsg.AddPartitionsToTxnRequestTopic{
			{Topic: someTopic, Partitions: []int32{0}},
		}}, onTxn(acl.Write), onTopic(acl.Write)),
		needing(&kmsg.AddOffsetsToTxnRequest{TransactionalID: someTxn, Group: someGroup}, onTxn(acl.Write), onGroup(acl.Read)),
		needing(&kmsg.EndTxnRequest{TransactionalID: someTxn}, onTxn(acl.Write)),
		needing(&kmsg.TxnOffsetCommitRequest{TransactionalID: someTxn, Group: someGroup, Topics: []kmsg.TxnOffsetCommitRequestTopic{
			{Topic: someTopic, Partitions: make([]kmsg.TxnOffsetCommitRequestTopicPartition, 1)},
		}}, onTxn(acl.Write), onGroup(acl.Read), onTopic(acl.Read)),
		needing(&kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: someTopic, Partitions: []int32{0}}}}, onTopic(acl.Read)),
		needing(&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{someTxn}}, onTxn(acl.Describe)),
		listing(&kmsg.ListTransactionsRequest{}, onTxn(acl.Describe)),
	}
}

func initTransactions() kmsg.Request {
	return &kmsg.InitProducerIDRequest{TransactionalID: new(someTxn), TransactionTimeoutMillis: 60_000}
}

func topicAdminCases() []accessCase {
	const topic, broker = kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker
	return []accessCase{
		needing(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: newTopic, NumPartitions: 1, ReplicationFactor: 1}}},
			grant(acl.Create, acl.Topic, newTopic)),
		needing(&kmsg.DeleteTopicsRequest{TopicNames: []string{someTopic}}, onTopic(acl.Delete)),
		needing(&kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: someTopic, Count: 2}}}, onTopic(acl.Alter)),
		needing(&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{
			{Topic: someTopic, Partitions: make([]kmsg.DeleteRecordsRequestTopicPartition, 1)},
		}}, onTopic(acl.Delete)),
		needing(&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: topic, ResourceName: someTopic}}}, onTopic(acl.DescribeConfigs)),
		needing(&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: broker, ResourceName: "1"}}}, onCluster(acl.DescribeConfigs)),
		needing(&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{ResourceType: topic, ResourceName: someTopic}}}, onTopic(acl.AlterConfigs)),
		needing(&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{ResourceType: broker, ResourceName: "1"}}}, onCluster(acl.AlterConfigs)),
		needing(&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
			{ResourceType: topic, ResourceName: someTopic},
		}}, onTopic(acl.AlterConfigs)),
		needing(&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 10, Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: someTopic}}}, onTopic(acl.Describe)),
		listing(&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 10}, onTopic(acl.Describe)),
	}
}

func clusterAdminCases() []accessCase {
	everyACL := kmsg.DeleteACLsRequestFilter{ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1}
	return []accessCase{
		needing(&kmsg.DescribeClusterRequest{}),
		needing(&kmsg.ListConfigResourcesRequest{Version: 1}, onCluster(acl.DescribeConfigs)),
		needing(&kmsg.DescribeLogDirsRequest{Version: 3}, onCluster(acl.Describe)),
		needing(&kmsg.AlterReplicaLogDirsRequest{Dirs: []kmsg.AlterReplicaLogDirsRequestDir{
			{Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: someTopic, Partitions: []int32{0}}}},
		}}, onCluster(acl.Alter)),
		needing(&kmsg.AlterPartitionAssignmentsRequest{}, onCluster(acl.Alter)),
		needing(&kmsg.ListPartitionReassignmentsRequest{}, onCluster(acl.Describe)),
		needing(&kmsg.ElectLeadersRequest{Version: 2, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: someTopic, Partitions: []int32{0}}}}, onCluster(acl.Alter)),
		needing(&kmsg.DescribeClientQuotasRequest{}, onCluster(acl.DescribeConfigs)),
		needing(&kmsg.AlterClientQuotasRequest{Entries: make([]kmsg.AlterClientQuotasRequestEntry, 1)}, onCluster(acl.AlterConfigs)),
		needing(&kmsg.DescribeACLsRequest{}, onCluster(acl.Describe)),
		needing(&kmsg.CreateACLsRequest{Creations: make([]kmsg.CreateACLsRequestCreation, 1)}, onCluster(acl.Alter)),
		needing(&kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{everyACL}}, onCluster(acl.Alter)),
		needing(&kmsg.DescribeUserSCRAMCredentialsRequest{}, onCluster(acl.Describe)),
		needing(&kmsg.AlterUserSCRAMCredentialsRequest{Deletions: []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: superUser, Mechanism: 1}}}, onCluster(acl.Alter)),
	}
}
