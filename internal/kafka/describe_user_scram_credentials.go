package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// describeUserSCRAMCredentials serves DescribeUserScramCredentials v0. No user
// has any, but kafka-configs asks whenever it describes a user's quotas.
func (*Server) describeUserSCRAMCredentials(_ context.Context, req *kmsg.DescribeUserSCRAMCredentialsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeUserSCRAMCredentialsResponse)
	mentions := map[string]int{}
	for _, user := range req.Users {
		if mentions[user.Name]++; mentions[user.Name] == 1 {
			resp.Results = append(resp.Results, kmsg.DescribeUserSCRAMCredentialsResponseResult{User: user.Name})
		}
	}
	for i := range resp.Results {
		result, err := &resp.Results[i], refusef(kerr.ResourceNotFound, "the user has no credentials")
		if mentions[result.User] > 1 {
			err = refusef(kerr.DuplicateResource, "the request names the user more than once")
		}
		result.ErrorCode, result.ErrorMessage = wireCode(err), wireMessage(err)
	}
	return resp
}
