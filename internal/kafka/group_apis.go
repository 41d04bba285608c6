package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/topic"
)

// groupAPIs are the requests of consumer groups and their offsets.
var groupAPIs = []api{
	serve(0, 6, (*Server).findCoordinator, rule{acl.Group: acl.Describe, acl.TransactionalID: acl.Describe}),
	serve(0, 9, (*Server).joinGroup, rule{acl.Group: acl.Read}),
	serve(0, 5, (*Server).syncGroup, rule{acl.Group: acl.Read}),
	serve(0, 4, (*Server).heartbeat, rule{acl.Group: acl.Read}),
	serve(0, 5, (*Server).leaveGroup, rule{acl.Group: acl.Read}),
	serve(0, 5, (*Server).listGroups, rule{acl.Group: acl.Describe}),
	serve(0, 6, (*Server).describeGroups, rule{acl.Group: acl.Describe, acl.Topic: acl.Describe}),
	serve(0, 3, (*Server).deleteGroups, rule{acl.Group: acl.Delete}),
	serve(0, 10, (*Server).offsetCommit, rule{acl.Group: acl.Read, acl.Topic: acl.Read}),
	serve(0, 10, (*Server).offsetFetch, rule{acl.Group: acl.Describe, acl.Topic: acl.Describe}),
	serve(0, 0, (*Server).offsetDelete, rule{acl.Group: acl.Delete, acl.Topic: acl.Read}),
	serve(0, 1, (*Server).consumerGroupHeartbeat, rule{acl.Group: acl.Read, acl.Topic: acl.Describe}),
	serve(0, 1, (*Server).consumerGroupDescribe, rule{acl.Group: acl.Describe, acl.Topic: acl.Describe}),
}

var groupCodes = []errorCode{
	{group.ErrNotCoordinator, kerr.NotCoordinator},
	{group.ErrUnavailable, kerr.CoordinatorNotAvailable},
	{group.ErrInvalidID, kerr.InvalidGroupID},
	{group.ErrNotFound, kerr.GroupIDNotFound},
	{group.ErrMetadataTooLarge, kerr.OffsetMetadataTooLarge},
	{group.ErrUnstable, kerr.UnstableOffsetCommit},
	{group.ErrUnknownTopicID, kerr.UnknownTopicID},
	{group.ErrClassicMembers, kerr.GroupIDNotFound},
	{group.ErrConsumerMembers, kerr.InconsistentGroupProtocol},
	{consumer.ErrInvalidRequest, kerr.InvalidRequest},
	{consumer.ErrInvalidPattern, kerr.InvalidRegularExpression},
	{consumer.ErrUnsupportedAssignor, kerr.UnsupportedAssignor},
	{consumer.ErrFencedEpoch, kerr.FencedMemberEpoch},
	{consumer.ErrStaleEpoch, kerr.StaleMemberEpoch},
	{consumer.ErrUnreleasedInstance, kerr.UnreleasedInstanceID},
	{classic.ErrUnknownMember, kerr.UnknownMemberID},
	{classic.ErrMemberIDRequired, kerr.MemberIDRequired},
	{classic.ErrFencedInstance, kerr.FencedInstanceID},
	{classic.ErrIllegalGeneration, kerr.IllegalGeneration},
	{classic.ErrRebalanceInProgress, kerr.RebalanceInProgress},
	{classic.ErrInconsistentProtocol, kerr.InconsistentGroupProtocol},
	{classic.ErrInvalidSessionTimeout, kerr.InvalidSessionTimeout},
	{classic.ErrNameTooLong, kerr.InvalidRequest},
	{classic.ErrNotEmpty, kerr.NonEmptyGroup},
	{classic.ErrSubscribed, kerr.GroupSubscribedToTopic},
}

// mayUseOffset holds the client to its request's rule for the topic of a group's offset.
func (s *Server) mayUseOffset(ctx context.Context, p group.Partition) error {
	if p.TopicID != (topic.ID{}) && s.Guard.Enabled() {
		return s.lookUpID(ctx, p.TopicID).err
	}
	return may(ctx).topic(p.Topic)
}

func memberIdentity(memberID string, instanceID *string) classic.Identity {
	return classic.Identity{ID: memberID, InstanceID: emptyIfNull(instanceID)}
}

func emptyIfNull(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

func nullIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
