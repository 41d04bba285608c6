package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
)

// scramMechanisms has them by their numbers in the protocol.
var scramMechanisms = map[int8]auth.Mechanism{1: auth.SHA256, 2: auth.SHA512}

// describeUserSCRAMCredentials serves DescribeUserScramCredentials v0. A request that names no user is for all.
func (s *Server) describeUserSCRAMCredentials(ctx context.Context, req *kmsg.DescribeUserSCRAMCredentialsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeUserSCRAMCredentialsResponse)
	var users []auth.User
	err := may(ctx).cluster()
	if err == nil {
		users, err = s.Guard.Users(ctx)
	}
	if resp.ErrorCode, resp.ErrorMessage = wireCode(err), wireMessage(err); err != nil {
		return resp
	}
	var names []string
	mentions, credentials := map[string]int{}, map[string]auth.Credentials{}
	for _, user := range req.Users {
		if mentions[user.Name]++; mentions[user.Name] == 1 {
			names = append(names, user.Name)
		}
	}
	for _, user := range users {
		if credentials[user.Name] = user.Credentials; len(req.Users) == 0 {
			names = append(names, user.Name)
		}
	}
	for _, name := range names {
		result := kmsg.DescribeUserSCRAMCredentialsResponseResult{User: name}
		var err error
		switch {
		case mentions[name] > 1:
			err = refusef(kerr.DuplicateResource, "the request names the user more than once")
		case credentials[name] == nil:
			err = refusef(kerr.ResourceNotFound, "the user has no credentials")
		default:
			result.CredentialInfos = credentialInfos(credentials[name])
		}
		result.ErrorCode, result.ErrorMessage = wireCode(err), wireMessage(err)
		resp.Results = append(resp.Results, result)
	}
	return resp
}

func credentialInfos(all auth.Credentials) (infos []kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo) {
	for _, number := range slices.Sorted(maps.Keys(scramMechanisms)) {
		if c := all[scramMechanisms[number]]; c != nil {
			infos = append(infos, kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{Mechanism: number, Iterations: int32(c.Iterations)})
		}
	}
	return infos
}
