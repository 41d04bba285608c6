package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/topic"
)

// adminAPIs are the requests that manage topics and quotas, and describe the cluster.
var adminAPIs = []api{
	serve(0, 7, (*Server).createTopics),
	serve(0, 6, (*Server).deleteTopics),
	serve(0, 3, (*Server).createPartitions),
	serve(0, 2, (*Server).deleteRecords),
	serve(0, 4, (*Server).describeConfigs),
	serve(0, 2, (*Server).alterConfigs),
	serve(0, 1, (*Server).incrementalAlterConfigs),
	serve(0, 1, (*Server).listConfigResources),
	serve(0, 2, (*Server).describeCluster),
	serve(0, 0, (*Server).describeTopicPartitions),
	serve(0, 5, (*Server).describeLogDirs),
	serve(0, 2, (*Server).alterReplicaLogDirs),
	serve(0, 1, (*Server).alterPartitionReassignments),
	serve(0, 0, (*Server).listPartitionReassignments),
	serve(0, 2, (*Server).electLeaders),
	serve(0, 1, (*Server).describeClientQuotas),
	serve(0, 1, (*Server).alterClientQuotas),
	serve(0, 3, (*Server).describeACLs),
	serve(0, 3, (*Server).createACLs),
	serve(0, 3, (*Server).deleteACLs),
	serve(0, 0, (*Server).describeUserSCRAMCredentials),
}

// currentTopic finds a topic as the catalog has it now, so that an operator
// sees through one broker what was just changed through another.
func (s *Server) currentTopic(ctx context.Context, name string) (*topic.Topic, error) {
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

// operationBits is a set of ACL operations as the protocol reports it (KIP-430).
func operationBits(operations ...kmsg.ACLOperation) (bits int32) {
	for _, op := range operations {
		bits |= 1 << op
	}
	return bits
}
