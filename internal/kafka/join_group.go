package kafka

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// joinGroup serves JoinGroup v0-9. It waits for the rest of the group.
func (s *Server) joinGroup(ctx context.Context, req *kmsg.JoinGroupRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.JoinGroupResponse)
	var joined classic.JoinResult
	err := may(ctx).group(req.Group)
	if err == nil {
		joined, err = s.Groups.Join(ctx, req.Group, classic.JoinRequest{
			Identity:          memberIdentity(req.MemberID, req.InstanceID),
			Profile:           memberProfile(clientFrom(ctx), req),
			ProtocolType:      req.ProtocolType,
			TwoStep:           req.Version >= 4,
			CanSkipAssignment: req.Version >= 9,
		})
	}
	resp.MemberID = cmp.Or(joined.MemberID, req.MemberID)
	if err != nil {
		resp.ErrorCode, resp.Generation = wireCode(err), -1
		if req.Version < 7 {
			resp.Protocol = new("") // it cannot be null yet
		}
		return resp
	}
	resp.Generation = int32(joined.Generation)
	resp.ProtocolType, resp.Protocol = &joined.ProtocolType, &joined.Protocol
	resp.LeaderID, resp.SkipAssignment = joined.Leader, joined.SkipAssignment
	for _, m := range joined.Members {
		resp.Members = append(resp.Members, kmsg.JoinGroupResponseMember{
			MemberID: m.ID, InstanceID: nullIfEmpty(m.InstanceID), ProtocolMetadata: m.Metadata,
		})
	}
	return resp
}

func memberProfile(from *client, req *kmsg.JoinGroupRequest) classic.Profile {
	profile := classic.Profile{
		ClientID:         from.ID,
		ClientHost:       from.Host,
		SessionTimeout:   time.Duration(req.SessionTimeoutMillis) * time.Millisecond,
		RebalanceTimeout: time.Duration(req.RebalanceTimeoutMillis) * time.Millisecond,
	}
	for _, p := range req.Protocols {
		// The metadata lies in the request's frame, which the group outlives.
		profile.Protocols = append(profile.Protocols, classic.Protocol{Name: p.Name, Metadata: bytes.Clone(p.Metadata)})
	}
	return profile
}
