package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestThereIsNoAuthorizer(t *testing.T) {
	conn := startBroker(t).dial()
	upToVersion(t, 3, func(t *testing.T, version int16, _ string) {
		hasCode(t, "describe", call[*kmsg.DescribeACLsResponse](conn, &kmsg.DescribeACLsRequest{Version: version}).ErrorCode, kerr.SecurityDisabled)
		created := call[*kmsg.CreateACLsResponse](conn, &kmsg.CreateACLsRequest{Version: version, Creations: make([]kmsg.CreateACLsRequestCreation, 2)})
		hasCode(t, "create", created.Results[1].ErrorCode, kerr.SecurityDisabled)
		deleted := call[*kmsg.DeleteACLsResponse](conn, &kmsg.DeleteACLsRequest{Version: version, Filters: make([]kmsg.DeleteACLsRequestFilter, 2)})
		hasCode(t, "delete", deleted.Results[1].ErrorCode, kerr.SecurityDisabled)
	})
}

func TestNoUserHasCredentials(t *testing.T) {
	conn, req := startBroker(t).dial(), &kmsg.DescribeUserSCRAMCredentialsRequest{}
	check.Equal(t, "all users", len(call[*kmsg.DescribeUserSCRAMCredentialsResponse](conn, req).Results), 0)
	req.Users = []kmsg.DescribeUserSCRAMCredentialsRequestUser{{Name: "twice"}, {Name: "once"}, {Name: "twice"}}
	results := call[*kmsg.DescribeUserSCRAMCredentialsResponse](conn, req).Results
	check.Equal(t, "results", len(results), 2)
	hasCode(t, "a repeated user", results[0].ErrorCode, kerr.DuplicateResource)
	hasCode(t, "a user", results[1].ErrorCode, kerr.ResourceNotFound)
}
