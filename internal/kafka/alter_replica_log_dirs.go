package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// alterReplicaLogDirs serves AlterReplicaLogDirs v0-2. The store is the one
// directory, and every partition is in it already.
func (s *Server) alterReplicaLogDirs(ctx context.Context, req *kmsg.AlterReplicaLogDirsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.AlterReplicaLogDirsResponse)
	topics, only, denied := s.currentTopics(ctx), s.Store.String(), may(ctx).cluster()
	for _, dir := range req.Dirs {
		for _, asked := range dir.Topics {
			result := kmsg.AlterReplicaLogDirsResponseTopic{Topic: asked.Topic}
			for _, index := range asked.Partitions {
				_, err := topics.withPartition(asked.Topic, index)
				if dir.Dir != only {
					err = kerr.LogDirNotFound
				}
				result.Partitions = append(result.Partitions, kmsg.AlterReplicaLogDirsResponseTopicPartition{Partition: index, ErrorCode: wireCode(cmp.Or(denied, err))})
			}
			resp.Topics = append(resp.Topics, result)
		}
	}
	return resp
}
