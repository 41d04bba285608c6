package classic_test

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/classic"
)

func TestNewMemberRebalancesTheGroup(t *testing.T) {
	s, members := stable(t, "")
	a := members[0]
	second := s.join(newcomer)
	check.Equal(t, "answered before the others rejoin", second.done, false)
	check.Is(t, s.heartbeat(a), classic.ErrRebalanceInProgress)
	check.Is(t, s.sync(a).Err, classic.ErrRebalanceInProgress)

	first := succeeded(t, s.join(a)).Join
	check.Equal(t, "generation", first.Generation, 2)
	check.Equal(t, "leader", succeeded(t, second).Join.Leader, a.ID)
	check.Equal(t, "members shown to the leader", len(first.Members), 2)
	check.Equal(t, "members shown to a follower", len(second.Join.Members), 0)
	check.Is(t, s.Heartbeat(s.now, a, 1), classic.ErrIllegalGeneration)

	b := classic.Identity{ID: second.Join.MemberID}
	follower := s.sync(b)
	check.Equal(t, "answered before the leader syncs", follower.done, false)
	succeeded(t, s.sync(a))
	check.Equal(t, "assignment", string(succeeded(t, follower).Sync.Assignment), b.ID)
	check.Equal(t, "saved assignment", string(s.saved.Members[1].Assignment), b.ID)
}

func TestRejoinRebalancesOnlyForAReason(t *testing.T) {
	for _, tc := range []struct {
		name      string
		start     func(*testing.T, ...string) (*sim, []classic.Identity)
		member    int
		protocols []string
		want      classic.State
	}{
		{"a follower that missed its reply", stable, 1, nil, classic.Stable},
		{"a leader that missed its reply", joined, 0, nil, classic.CompletingRebalance},
		{"the leader of a stable group", stable, 0, nil, classic.PreparingRebalance},
		{"new metadata, as after a cooperative revocation", stable, 1, []string{"sticky", "range"}, classic.PreparingRebalance},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s, members := tc.start(t, "", "")
			c := s.join(members[tc.member], tc.protocols...)
			check.Equal(t, "state", s.State(), tc.want)
			check.Equal(t, "answered at once", c.done, tc.want != classic.PreparingRebalance)
		})
	}
}

func TestInvitedMemberIsWaitedFor(t *testing.T) {
	s, members := stable(t, "")
	req := request(newcomer)
	req.TwoStep = true
	used, unused := s.send(req), s.send(req)
	check.Is(t, used.Err, classic.ErrMemberIDRequired)
	check.Equal(t, "state", s.State(), classic.Stable)

	s.join(classic.Identity{ID: used.Join.MemberID})
	leader := s.join(members[0])
	s.wait(session - time.Second)
	check.Equal(t, "answered while an id is out", leader.done, false)
	s.wait(time.Second)
	check.Equal(t, "members", len(succeeded(t, leader).Join.Members), 2)
	check.Is(t, s.join(classic.Identity{ID: unused.Join.MemberID}).Err, classic.ErrUnknownMember)
}

func TestInitialDelayGrowsUpToTheRebalanceTimeout(t *testing.T) {
	s := newSim(t, 3*time.Second)
	alone := s.join(newcomer)
	s.wait(2 * time.Second)
	check.Equal(t, "answered early", alone.done, false)
	s.wait(time.Second)
	succeeded(t, alone)

	s = newSim(t, 3*time.Second)
	first := s.join(newcomer)
	for range rebalance / (2 * time.Second) {
		check.Equal(t, "answered while members still come", first.done, false)
		s.join(newcomer)
		s.wait(2 * time.Second)
	}
	check.Equal(t, "members", len(succeeded(t, first).Join.Members), 31)
}

func TestProtocolIsElected(t *testing.T) {
	s := newSim(t, time.Second)
	first := s.join(newcomer, "mine", "range", "sticky")
	s.join(newcomer, "sticky", "range")
	s.join(newcomer, "mine", "sticky", "range")
	check.Is(t, s.join(newcomer, "mine").Err, classic.ErrInconsistentProtocol)
	connect := request(newcomer)
	connect.ProtocolType = "connect"
	check.Is(t, s.send(connect).Err, classic.ErrInconsistentProtocol)

	s.wait(2 * time.Second)
	check.Equal(t, "protocol", succeeded(t, first).Join.Protocol, "sticky")
	check.Equal(t, "metadata", string(first.Join.Members[2].Metadata), "sticky")
	wrong := s.start(func(ticket classic.Ticket) {
		s.Sync(s.now, ticket, classic.SyncRequest{Identity: first.Join.Members[0].Identity, Generation: 1, Protocol: new("range")})
	})
	check.Is(t, wrong.Err, classic.ErrInconsistentProtocol)
}

func TestSilentMemberExpires(t *testing.T) {
	s, members := stable(t, "", "")
	s.wait(session-time.Second, members[1])
	check.OK(t, s.heartbeat(members[1]))
	s.wait(time.Second, members[1])
	check.Is(t, s.heartbeat(members[0]), classic.ErrUnknownMember)
	check.Equal(t, "new leader", succeeded(t, s.join(members[1])).Join.Leader, members[1].ID)

	s.wait(2 * rebalance)
	check.Equal(t, "state", s.saved.State, classic.Empty)
	check.Equal(t, "an empty group needs no timer", s.Deadline().IsZero(), true)
}

func TestMemberThatHeartbeatsButNeverRejoinsIsDropped(t *testing.T) {
	s, members := stable(t, "", "")
	leader := s.join(members[0])
	s.wait(rebalance-time.Second, members[1])
	check.Equal(t, "answered early", leader.done, false)
	s.wait(time.Second, members[1])
	check.Equal(t, "members", len(succeeded(t, leader).Join.Members), 1)
}

func TestMemberThatHeartbeatsButNeverSyncsIsDropped(t *testing.T) {
	for late := range 2 {
		s, members := joined(t, "", "")
		prompt := s.sync(members[1-late])
		s.wait(rebalance, members...)
		check.Equal(t, "the other's sync is answered", prompt.done, true)
		check.Is(t, s.heartbeat(members[late]), classic.ErrUnknownMember)
		check.Is(t, s.heartbeat(members[1-late]), classic.ErrRebalanceInProgress)
	}
}

func TestLeave(t *testing.T) {
	s, members := stable(t, "", "b", "c")
	errs := s.leave(members[0], classic.Identity{InstanceID: "b"}, classic.Identity{ID: "stale", InstanceID: "c"}, newcomer)
	check.Same(t, "errors", errs, []error{nil, nil, classic.ErrFencedInstance, classic.ErrUnknownMember})
	check.Equal(t, "generation", succeeded(t, s.join(members[2])).Join.Generation, 2)
	s.leave(members[2])
	check.Equal(t, "state", s.saved.State, classic.Empty)
}

func TestRestartResumesEachState(t *testing.T) {
	s, members := joined(t, "", "")
	s.restart()
	succeeded(t, s.sync(members[0]))
	s.restart()
	check.Equal(t, "assignment", string(succeeded(t, s.sync(members[1])).Sync.Assignment), members[1].ID)
	s.wait(2*rebalance, members...)
	check.OK(t, s.Heartbeat(s.now, members[0], 1))

	s.join(newcomer)
	s.restart()
	s.join(members[0])
	check.Equal(t, "generation, without the lost newcomer", succeeded(t, s.join(members[1])).Join.Generation, 2)
}
