package kafka

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/topic"
)

// noEpoch is every partition's leader epoch. Any broker may serve any
// partition, and clients that track an epoch wait for it to rise.
const noEpoch = -1

// refreshPatience is how long Metadata waits for the catalog before it answers from the cache.
const refreshPatience = time.Second

// metadata serves Metadata v0-13. A topic that it creates is ready at once.
func (s *Server) metadata(ctx context.Context, req *kmsg.MetadataRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.MetadataResponse)
	// While the catalog is away the cache still tells clients where to go.
	refreshing, cancel := context.WithTimeout(ctx, refreshPatience)
	_ = s.Topics.Refresh(refreshing)
	cancel()

	router := s.routerOf(clientFrom(ctx))
	brokers, controller := router.brokers()
	resp.ClusterID, resp.ControllerID = new(s.Cluster.ID()), controller
	for _, b := range brokers {
		resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: b.id, Host: b.Host, Port: b.Port, Rack: b.rack})
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = may(ctx).clusterOperations()
	}
	if req.Topics == nil || req.Version == 0 && len(req.Topics) == 0 {
		for _, t := range s.Topics.All() {
			if may(ctx).seesTopic(t.Name) {
				resp.Topics = append(resp.Topics, router.describe(t, req))
			}
		}
	}
	answered := map[topic.ID]bool{}
	for _, asked := range req.Topics {
		t, err := s.askedTopic(ctx, asked, req.Version < 4 || req.AllowAutoTopicCreation)
		if err != nil {
			missing := kmsg.NewMetadataResponseTopic()
			missing.Topic, missing.TopicID, missing.ErrorCode = asked.Topic, asked.TopicID, metadataCode(err)
			resp.Topics = append(resp.Topics, missing)
		} else if !answered[t.ID] {
			answered[t.ID] = true
			resp.Topics = append(resp.Topics, router.describe(t, req))
		}
	}
	return resp
}

func (s *Server) askedTopic(ctx context.Context, asked kmsg.MetadataRequestTopic, mayCreate bool) (*topic.Topic, error) {
	if asked.Topic == nil || asked.TopicID != [16]byte{} {
		found := s.lookUpID(ctx, asked.TopicID)
		return found.topic, found.err
	}
	name := *asked.Topic
	if err := cmp.Or(may(ctx).topic(name), topic.CheckName(name)); err != nil {
		return nil, err
	}
	t, err := s.Topics.Get(ctx, name)
	if !errors.Is(err, topic.ErrUnknown) || !mayCreate || !s.AutoCreateTopics {
		return t, err
	}
	if err := may(ctx).createTopic(name); err != nil {
		return nil, err
	}
	t, err = s.createTopic(ctx, topic.Spec{Name: name, Partitions: topic.Default, ReplicationFactor: topic.Default})
	if errors.Is(err, topic.ErrExists) {
		return s.Topics.Get(ctx, name)
	}
	return t, err
}

// metadataCode turns a passing failure into the one that every client asks again after.
func metadataCode(err error) int16 {
	if code := wireCode(err); code != kerr.RequestTimedOut.Code {
		return code
	}
	return kerr.LeaderNotAvailable.Code
}

func (r router) describe(t *topic.Topic, req *kmsg.MetadataRequest) kmsg.MetadataResponseTopic {
	described := kmsg.NewMetadataResponseTopic()
	described.Topic, described.TopicID = &t.Name, t.ID
	if req.IncludeTopicAuthorizedOperations {
		described.AuthorizedOperations = r.client.operations(acl.Topic, t.Name)
	}
	racks := r.routes.Racks(r.client.Listener)
	described.Partitions = make([]kmsg.MetadataResponseTopicPartition, t.Partitions)
	for i := range t.Partitions {
		replicas := r.replicas(t, i, racks)
		described.Partitions[i] = kmsg.MetadataResponseTopicPartition{Partition: i, Leader: replicas[0], LeaderEpoch: noEpoch, Replicas: replicas, ISR: replicas}
	}
	return described
}

// replicas lists a partition's leader, and then its broker in each rack: consumers follow a redirect only to one of those.
func (r router) replicas(t *topic.Topic, index int32, racks []string) []int32 {
	replicas := []int32{int32(r.leader(t, index, r.client.Rack))}
	for _, rack := range racks {
		if near := int32(r.leader(t, index, rack)); near != replicas[0] {
			replicas = append(replicas, near)
		}
	}
	return replicas
}
