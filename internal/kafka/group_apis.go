package kafka

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
)

// groupAPIs are the requests of consumer groups and their offsets.
var groupAPIs = []api{
	serve(0, 6, (*Server).findCoordinator),
	serve(0, 9, (*Server).joinGroup),
	serve(0, 5, (*Server).syncGroup),
	serve(0, 4, (*Server).heartbeat),
	serve(0, 5, (*Server).leaveGroup),
	serve(0, 5, (*Server).listGroups),
	serve(0, 5, (*Server).describeGroups),
	serve(0, 2, (*Server).deleteGroups),
	serve(0, 9, (*Server).offsetCommit),
	serve(0, 9, (*Server).offsetFetch),
	serve(0, 0, (*Server).offsetDelete),
}

var groupCodes = []errorCode{
	{group.ErrNotCoordinator, kerr.NotCoordinator},
	{group.ErrUnavailable, kerr.CoordinatorNotAvailable},
	{group.ErrInvalidID, kerr.InvalidGroupID},
	{group.ErrNotFound, kerr.GroupIDNotFound},
	{group.ErrMetadataTooLarge, kerr.OffsetMetadataTooLarge},
	{group.ErrUnstable, kerr.UnstableOffsetCommit},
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
