package kafka

import (
	"context"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var configResourceTypes = []kmsg.ConfigResourceType{
	kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger,
	kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeGroupConfig,
}

// listConfigResources serves ListConfigResources v0-1 (KIP-1142). v0 asks only
// for subscriptions to client metrics. There are none, and no group has configs.
func (s *Server) listConfigResources(ctx context.Context, req *kmsg.ListConfigResourcesRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ListConfigResourcesResponse)
	if resp.ErrorCode = wireCode(may(ctx).cluster()); resp.ErrorCode != 0 || req.Version == 0 {
		return resp
	}
	topics := s.currentTopics(ctx)
	err := topics.err
	for _, kind := range req.ResourceTypes {
		if !slices.Contains(configResourceTypes, kmsg.ConfigResourceType(kind)) {
			err = kerr.UnsupportedVersion
		}
	}
	if err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	names := map[kmsg.ConfigResourceType][]string{}
	for _, t := range topics.all {
		names[kmsg.ConfigResourceTypeTopic] = append(names[kmsg.ConfigResourceTypeTopic], t.Name)
	}
	for _, b := range s.Cluster.Brokers() {
		names[kmsg.ConfigResourceTypeBroker] = append(names[kmsg.ConfigResourceTypeBroker], strconv.Itoa(int(b.ID)))
	}
	names[kmsg.ConfigResourceTypeBrokerLogger] = names[kmsg.ConfigResourceTypeBroker]
	for _, kind := range configResourceTypes {
		if len(req.ResourceTypes) > 0 && !slices.Contains(req.ResourceTypes, int8(kind)) {
			continue
		}
		for _, name := range names[kind] {
			resp.ConfigResources = append(resp.ConfigResources, kmsg.ListConfigResourcesResponseConfigResource{Name: name, Type: int8(kind)})
		}
	}
	return resp
}
