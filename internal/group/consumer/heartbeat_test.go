package consumer_test

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// handOver returns a group in which old has been told to give two of its four partitions to young.
func handOver(t *testing.T) (s *sim, old, young *client) {
	t.Helper()
	s, old, young = newSim(), reader("old", "a"), reader("young", "a")
	s.setTopic("a", 4)
	check.OK(t, s.beat(old))
	check.OK(t, s.beat(young))
	check.OK(t, s.beat(old))
	return s, old, young
}

func TestPartitionMovesOnlyOnceItsOwnerLetsGo(t *testing.T) {
	s, old, young := handOver(t)
	old.settle()
	check.OK(t, old.hear(s.send(old.keepAlive())))
	s.restart()
	waiting := check.Must(s.send(young.fullRequest()))
	check.Same(t, "before it says so", waiting, consumer.Result{Epoch: 2, HeartbeatInterval: 500 * time.Millisecond, Assignment: consumer.Assignment{}})
	check.Equal(t, "its epoch", old.epoch, 1)
	check.Equal(t, "state", s.State(), consumer.Reconciling)

	check.OK(t, s.beat(old))
	check.OK(t, young.hear(s.send(young.keepAlive())))
	check.Equal(t, "shares", old.has()+", "+young.has(), "a0 a1, a2 a3")
	check.Equal(t, "state", s.State(), classic.Stable)

	writes := s.writes
	check.Same(t, "a steady reply", check.Must(s.send(young.keepAlive())), consumer.Result{Epoch: 2, HeartbeatInterval: timing.HeartbeatInterval})
	s.restart()
	s.converge(old, young)
	check.Equal(t, "writes for steady heartbeats", s.writes, writes)
}

func TestTimeoutsFreeAMembersPartitions(t *testing.T) {
	for name, tc := range map[string]struct {
		alive bool
		limit time.Duration
	}{"silent": {false, timing.SessionTimeout}, "alive but holding on": {true, rebalanceTimeout}} {
		t.Run(name, func(t *testing.T) {
			s, old, young := handOver(t)
			for range tc.limit / time.Second {
				if tc.alive {
					check.OK(t, s.beat(old))
				}
				check.OK(t, s.beat(young))
				check.Equal(t, "in time", young.has(), "")
				s.wait(time.Second)
			}
			check.Equal(t, "state", s.State(), consumer.Assigning)
			check.OK(t, s.beat(young))
			check.Equal(t, "too late", young.has(), "a0 a1 a2 a3")
			check.Is(t, s.beat(old), classic.ErrUnknownMember)
		})
	}
}

func TestOnlyALostReplyExcusesAnOldEpoch(t *testing.T) {
	s, old, _ := handOver(t)
	holdingOn := old.fullRequest()
	old.settle()
	check.Must(s.send(old.fullRequest()))
	check.OK(t, s.beat(old))
	check.Equal(t, "epoch", old.epoch, 2)

	_, err := s.send(holdingOn)
	check.Is(t, err, consumer.ErrFencedEpoch)
	old.epoch++
	check.Is(t, s.beat(old), consumer.ErrFencedEpoch)
}

func TestStaticMemberReturnsToItsPartitions(t *testing.T) {
	s, old, other, young := newSim(), reader("old", "a"), reader("other", "a"), reader("young", "a")
	old.InstanceID, young.InstanceID = "i", "i"
	s.setTopic("a", 4)
	s.converge(old, other)
	share, epoch := old.has(), old.epoch
	check.Is(t, s.beat(young), consumer.ErrUnreleasedInstance)

	check.OK(t, s.leave(old, consumer.Away))
	check.Is(t, s.AdmitCommit(old.Identity, epoch), consumer.ErrStaleEpoch)
	s.restart()
	s.converge(other, young)
	check.Equal(t, "share", young.has(), share)
	check.Equal(t, "epoch", young.epoch, epoch)
	old.epoch = epoch
	check.Is(t, s.beat(old), classic.ErrFencedInstance)
}

func TestPatternFollowsTheTopicsThatAMemberMaySee(t *testing.T) {
	s, c := newSim(), reader("c", "named")
	c.pattern, c.visible = `.|.-log`, func(name string) bool { return name != "h" }
	for _, name := range []string{"a", "b-log", "c-logs", "h", "named"} {
		s.setTopic(name, 1)
	}
	s.converge(c)
	check.Equal(t, "at first", c.has(), "a0 b0 n0")

	s.setTopic("a", 2)
	s.setTopic("b-log", 0)
	s.setTopic("d", 1)
	s.converge(c)
	check.Equal(t, "after changes to the topics", c.has(), "a0 a1 d0 n0")
	check.Equal(t, "offsets are in use", s.Usage().Subscribed("d"), true)

	c.visible = func(name string) bool { return name == "h" }
	s.converge(c)
	check.Equal(t, "after a change to its rights", c.has(), "h0 n0")
}

func TestCommitMayLagAnEpochThatTookNothingAway(t *testing.T) {
	s, old, young := handOver(t)
	check.OK(t, s.AdmitCommit(old.Identity, 1)) // it commits what it is giving up
	s.converge(old, young)
	s.setTopic("a", 6)
	s.converge(old, young)
	for epoch, want := range map[consumer.Epoch]error{1: consumer.ErrStaleEpoch, 2: nil, 3: nil, 4: consumer.ErrStaleEpoch} {
		check.Is(t, s.AdmitCommit(old.Identity, epoch), want)
	}
	check.Is(t, s.AdmitCommit(classic.Identity{}, -1), classic.ErrUnknownMember)
	check.OK(t, s.AdmitTransactional(classic.Identity{}, -1))
	check.Is(t, s.AdmitTransactional(old.Identity, 1), classic.ErrIllegalGeneration)
}

func TestLostReplyBetweenTwoRevocationsDoesNotFence(t *testing.T) {
	s, old, _ := handOver(t)
	check.OK(t, s.beat(reader("third", "a")))
	check.OK(t, s.beat(reader("fourth", "a")))
	old.settle()
	check.Must(s.send(old.fullRequest()))
	check.OK(t, s.beat(old))
	check.Same(t, "assigned", partitions(old.assigned), []string{"a0"})
}
