package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The kinds of endpoint that a client may ask to have described (KIP-919).
const (
	brokerEndpoints     = 1
	controllerEndpoints = 2
)

// describeCluster serves DescribeCluster v0-2. Any broker takes admin requests,
// so each names itself as the controller. A member that gets no traffic is
// what Kafka calls fenced (KIP-1073).
func (s *Server) describeCluster(ctx context.Context, req *kmsg.DescribeClusterRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeClusterResponse)
	if err := checkEndpointType(req.EndpointType); err != nil {
		resp.ErrorCode, resp.ErrorMessage = wireCode(err), wireMessage(err)
		return resp
	}
	router := s.routerOf(clientFrom(ctx))
	brokers, controller := router.brokers()
	resp.ClusterID, resp.ControllerID = s.Cluster.ID(), controller
	for _, b := range brokers {
		resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: b.id, Host: b.Host, Port: b.Port, Rack: b.rack})
	}
	for _, m := range s.Cluster.Members() {
		b, found := router.reach(m.Broker)
		if req.IncludeFencedBrokers && found && !slices.ContainsFunc(brokers, func(live reachable) bool { return live.id == b.id }) {
			resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: b.id, Host: b.Host, Port: b.Port, Rack: b.rack, IsFenced: true})
		}
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = may(ctx).clusterOperations()
	}
	return resp
}

func checkEndpointType(kind int8) error {
	switch kind {
	case brokerEndpoints:
		return nil
	case controllerEndpoints:
		return refusef(kerr.MismatchedEndpointType, "this cluster has no controllers; connect with bootstrap.servers")
	}
	return refusef(kerr.UnsupportedEndpointType, "there is no endpoint type %d", kind)
}
