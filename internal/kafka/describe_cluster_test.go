package kafka

import (
	"math"
	"net"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestDescribeCluster(t *testing.T) {
	b := startBroker(t)
	conn := b.dial()
	describe := func(version int16, endpoints int8, operations bool) *kmsg.DescribeClusterResponse {
		return call[*kmsg.DescribeClusterResponse](conn, &kmsg.DescribeClusterRequest{
			Version: version, EndpointType: endpoints, IncludeClusterAuthorizedOperations: operations,
		})
	}
	metadata := call[*kmsg.MetadataResponse](conn, &kmsg.MetadataRequest{Version: 4})
	upToVersion(t, 2, func(t *testing.T, version int16, _ string) {
		resp := describe(version, brokerEndpoints, false)
		hasCode(t, "brokers", resp.ErrorCode, nil)
		check.Equal(t, "cluster id", resp.ClusterID, *metadata.ClusterID)
		check.Equal(t, "controller", resp.ControllerID, metadata.ControllerID)
		check.Equal(t, "address", net.JoinHostPort(resp.Brokers[0].Host, strconv.Itoa(int(resp.Brokers[0].Port))), b.Addr)
		check.Equal(t, "operations that were not asked for", resp.ClusterAuthorizedOperations, math.MinInt32)
		check.Equal(t, "operations", describe(version, brokerEndpoints, true).ClusterAuthorizedOperations, 0b1_1111_1010_0000)
	})
	hasCode(t, "controllers", describe(1, controllerEndpoints, false).ErrorCode, kerr.MismatchedEndpointType)
	hasCode(t, "an unknown type", describe(1, 9, false).ErrorCode, kerr.UnsupportedEndpointType)
}
