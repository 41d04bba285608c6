package classic_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/classic"
)

func TestWhoMayCommit(t *testing.T) {
	s, members := joined(t, "", "")
	a := members[0]
	check.Is(t, s.AdmitCommit(s.now, a, 1), classic.ErrRebalanceInProgress)
	s.sync(a)
	check.OK(t, s.AdmitCommit(s.now, a, 1))
	check.Is(t, s.AdmitCommit(s.now, a, 0), classic.ErrIllegalGeneration)
	check.Is(t, s.AdmitCommit(s.now, newcomer, -1), classic.ErrUnknownMember)
	s.leave(members[1])
	check.OK(t, s.AdmitCommit(s.now, a, 1)) // as it gives up its partitions
	s.leave(a)
	check.Is(t, s.AdmitCommit(s.now, a, 1), classic.ErrUnknownMember)
	check.OK(t, s.AdmitCommit(s.now, newcomer, -1))
}

func TestUsage(t *testing.T) {
	orders := (&kmsg.ConsumerMemberMetadata{Version: 3, Topics: []string{"orders"}}).AppendTo(nil)
	before, since, after := time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0)
	var needed time.Time
	for _, tc := range []struct {
		name, protocolType string
		state              classic.State
		metadata           []byte
		topic              string
		committed, want    time.Time
		subscribed         bool
	}{
		{"an empty group counts from when it emptied", "consumer", classic.Empty, nil, "orders", before, since, false},
		{"or from a later commit", "consumer", classic.Empty, nil, "orders", after, after, false},
		{"a subscribed topic is needed", "consumer", classic.Stable, orders, "orders", before, needed, true},
		{"another counts from its commit", "consumer", classic.Stable, orders, "clicks", before, before, false},
		{"but not during a rebalance", "consumer", classic.PreparingRebalance, orders, "clicks", before, needed, false},
		{"unreadable metadata may mean any topic", "consumer", classic.Stable, orders[:9], "clicks", before, needed, true},
		{"and so may another protocol's", "connect", classic.Stable, orders, "clicks", before, needed, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := classic.Snapshot{State: tc.state, Since: since, ProtocolType: tc.protocolType, Protocol: "range"}
			if tc.metadata != nil {
				s.Members = []classic.Member{{Profile: classic.Profile{Protocols: []classic.Protocol{{Name: "range", Metadata: tc.metadata}}}}}
			}
			usage := classic.Restore(after, s, 0).Usage()
			got, unused := usage.UnusedSince(tc.topic, tc.committed)
			check.Equal(t, "unused", unused, !tc.want.IsZero())
			check.Equal(t, "since", got, tc.want)
			check.Equal(t, "subscribed", usage.Subscribed(tc.topic), tc.subscribed)
			check.Equal(t, "offsets may be deleted", usage.AdmitDelete() == nil, tc.protocolType == "consumer")
		})
	}
}
