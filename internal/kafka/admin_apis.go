package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/topic"
)

// adminAPIs are the requests that manage topics, quotas, users and ACLs, and describe the cluster.
var adminAPIs = []api{
	serve(0, 7, (*Server).createTopics, rule{acl.Topic: acl.Create}),
	serve(0, 6, (*Server).deleteTopics, rule{acl.Topic: acl.Delete}),
	serve(0, 3, (*Server).createPartitions, rule{acl.Topic: acl.Alter}),
	serve(0, 2, (*Server).deleteRecords, rule{acl.Topic: acl.Delete}),
	serve(0, 4, (*Server).describeConfigs, rule{acl.Topic: acl.DescribeConfigs, acl.Group: acl.DescribeConfigs, acl.Cluster: acl.DescribeConfigs}),
	serve(0, 2, (*Server).alterConfigs, rule{acl.Topic: acl.AlterConfigs, acl.Group: acl.AlterConfigs, acl.Cluster: acl.AlterConfigs}),
	serve(0, 1, (*Server).incrementalAlterConfigs, rule{acl.Topic: acl.AlterConfigs, acl.Group: acl.AlterConfigs, acl.Cluster: acl.AlterConfigs}),
	serve(0, 1, (*Server).listConfigResources, rule{acl.Cluster: acl.DescribeConfigs}),
	serve(0, 2, (*Server).describeCluster, anyone),
	serve(0, 0, (*Server).describeTopicPartitions, rule{acl.Topic: acl.Describe}),
	serve(0, 5, (*Server).describeLogDirs, rule{acl.Cluster: acl.Describe}),
	serve(0, 2, (*Server).alterReplicaLogDirs, rule{acl.Cluster: acl.Alter}),
	serve(0, 1, (*Server).alterPartitionReassignments, rule{acl.Cluster: acl.Alter}),
	serve(0, 0, (*Server).listPartitionReassignments, rule{acl.Cluster: acl.Describe}),
	serve(0, 2, (*Server).electLeaders, rule{acl.Cluster: acl.Alter}),
	serve(0, 1, (*Server).describeClientQuotas, rule{acl.Cluster: acl.DescribeConfigs}),
	serve(0, 1, (*Server).alterClientQuotas, rule{acl.Cluster: acl.AlterConfigs}),
	serve(0, 3, (*Server).describeACLs, rule{acl.Cluster: acl.Describe}),
	serve(0, 3, (*Server).createACLs, rule{acl.Cluster: acl.Alter}),
	serve(0, 3, (*Server).deleteACLs, rule{acl.Cluster: acl.Alter}),
	serve(0, 0, (*Server).describeUserSCRAMCredentials, rule{acl.Cluster: acl.Describe}),
	serve(0, 0, (*Server).alterUserSCRAMCredentials, rule{acl.Cluster: acl.Alter}),
}

// currentTopic is freshTopic for a client that its request's rule allows.
func (s *Server) currentTopic(ctx context.Context, name string) (*topic.Topic, error) {
	if err := may(ctx).topic(name); err != nil {
		return nil, err
	}
	return s.freshTopic(ctx, name)
}

// freshTopic finds a topic as the catalog has it now, so that an operator
// sees through one broker what was just changed through another.
func (s *Server) freshTopic(ctx context.Context, name string) (*topic.Topic, error) {
	if err := s.Topics.Refresh(ctx); err != nil {
		return nil, err
	}
	return s.Topics.Get(ctx, name)
}

// codedError is a refusal that only the protocol has a rule for. Its message is
// the reason alone, since the client prints the code's name itself.
type codedError struct {
	code   *kerr.Error
	reason string
}

func (e codedError) Error() string { return e.reason }
func (e codedError) Unwrap() error { return e.code }

func refusef(code *kerr.Error, format string, args ...any) error {
	return codedError{code, fmt.Sprintf(format, args...)}
}

// errRepeated refuses every entry for a thing that a request names twice:
// there is no telling which of them was meant.
var errRepeated = refusef(kerr.InvalidRequest, "the request names it more than once")

// repeatedKeys returns the keys that more than one item has.
func repeatedKeys[T any, K comparable](items []T, key func(T) K) map[K]bool {
	seen, repeated := map[K]bool{}, map[K]bool{}
	for _, item := range items {
		k := key(item)
		if seen[k] {
			repeated[k] = true
		}
		seen[k] = true
	}
	return repeated
}
