package kafka

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// groupAPIs are the requests of consumer groups and their offsets.
var groupAPIs = []api{
	serve(0, 6, (*Server).findCoordinator),
	serve(0, 9, (*Server).joinGroup),
	serve(0, 5, (*Server).syncGroup),
	serve(0, 4, (*Server).heartbeat),
	serve(0, 5, (*Server).leaveGroup),
	serve(0, 5, (*Server).listGroups),
	serve(0, 6, (*Server).describeGroups),
	serve(0, 3, (*Server).deleteGroups),
	serve(0, 10, (*Server).offsetCommit),
	serve(0, 10, (*Server).offsetFetch),
	serve(0, 0, (*Server).offsetDelete),
	serve(0, 1, (*Server).consumerGroupHeartbeat),
	serve(0, 1, (*Server).consumerGroupDescribe),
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
