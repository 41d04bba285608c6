package classic_test

import (
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/classic"
)

func TestStaticMemberReturnsWithoutARebalance(t *testing.T) {
	for _, canSkip := range []bool{false, true} {
		s, members := stable(t, "a", "b")
		req := request(classic.Identity{InstanceID: "a"})
		req.TwoStep, req.CanSkipAssignment = true, canSkip
		result := succeeded(t, s.send(req)).Join
		check.Equal(t, "generation", result.Generation, 1)
		check.Equal(t, "told that it leads", result.Leader == result.MemberID, canSkip)
		check.Equal(t, "told to skip the assignment", result.SkipAssignment, canSkip)

		s.restart()
		synced := succeeded(t, s.sync(classic.Identity{ID: result.MemberID, InstanceID: "a"}))
		check.Equal(t, "its predecessor's assignment", string(synced.Sync.Assignment), members[0].ID)
		check.Is(t, s.heartbeat(members[0]), classic.ErrFencedInstance)
		check.Is(t, s.join(members[0]).Err, classic.ErrFencedInstance)
		check.Is(t, s.AdmitCommit(s.now, members[0], 1), classic.ErrFencedInstance)
		check.OK(t, s.heartbeat(members[1]))
	}
}

func TestStaticMemberReplacedBeforeTheAssignmentRestartsTheRebalance(t *testing.T) {
	s, members := joined(t, "a", "b")
	waiting := s.sync(members[1])
	s.join(classic.Identity{InstanceID: "b"})
	check.Is(t, waiting.Err, classic.ErrFencedInstance)
	check.Equal(t, "state", s.State(), classic.PreparingRebalance)
}

func TestStaticMemberThatChangesTheProtocolRebalances(t *testing.T) {
	s, _ := stable(t, "a")
	result := succeeded(t, s.join(classic.Identity{InstanceID: "a"}, "sticky", "range")).Join
	check.Equal(t, "generation", result.Generation, 2)
	check.Equal(t, "protocol", result.Protocol, "sticky")
}

func TestStaticMemberOutlastsTheRebalanceTimeout(t *testing.T) {
	s, members := stable(t, "a", "b")
	second := s.join(members[1], "range", "sticky")
	s.wait(rebalance, members[0])
	check.Equal(t, "members", len(succeeded(t, second).Join.Members), 2)
	check.Equal(t, "the leader is one that joined", second.Join.Leader, members[1].ID)
}
