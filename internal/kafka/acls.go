package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// errNoAuthorizer is Kafka's answer when it has none. MirrorMaker and consoles take it to mean that there are no ACLs.
var errNoAuthorizer = refusef(kerr.SecurityDisabled, "No Authorizer is configured on the broker")

// describeACLs serves DescribeAcls v0-3.
func (*Server) describeACLs(_ context.Context, req *kmsg.DescribeACLsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeACLsResponse)
	resp.ErrorCode, resp.ErrorMessage = wireCode(errNoAuthorizer), wireMessage(errNoAuthorizer)
	return resp
}

// createACLs serves CreateAcls v0-3.
func (*Server) createACLs(_ context.Context, req *kmsg.CreateACLsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.CreateACLsResponse)
	refusal := kmsg.CreateACLsResponseResult{ErrorCode: wireCode(errNoAuthorizer), ErrorMessage: wireMessage(errNoAuthorizer)}
	for range req.Creations {
		resp.Results = append(resp.Results, refusal)
	}
	return resp
}

// deleteACLs serves DeleteAcls v0-3.
func (*Server) deleteACLs(_ context.Context, req *kmsg.DeleteACLsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DeleteACLsResponse)
	refusal := kmsg.DeleteACLsResponseResult{ErrorCode: wireCode(errNoAuthorizer), ErrorMessage: wireMessage(errNoAuthorizer)}
	for range req.Filters {
		resp.Results = append(resp.Results, refusal)
	}
	return resp
}
