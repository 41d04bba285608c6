package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	groupName = "group"
	residents = 2 // the members that never leave
)

// member is an application in the group. It commits what it has read before it allows a rebalance.
type member struct {
	*workload
	name        string
	assignments atomic.Int32
	leave       context.CancelFunc
}

func (w *workload) startGroup() {
	w.expectConsumer(groupName, nil, everyPartition...)
	for range residents {
		w.startMember()
	}
}

// rebalance has the visitor join or leave, and does not wait for it.
func (w *workload) rebalance() {
	if w.visitor == nil {
		w.visitor = w.startMember()
		return
	}
	w.visitor.leave()
	w.visitor = nil
}

func (w *workload) startMember() *member {
	w.members++
	m := &member{workload: w, name: fmt.Sprint("member-", w.members)}
	client := w.newClient(impatient(
		kgo.ConsumerGroup(groupName), kgo.ConsumeTopics(topicName), kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()),
		kgo.Balancers(kgo.RoundRobinBalancer()), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(6*time.Second), kgo.RebalanceTimeout(6*time.Second), kgo.HeartbeatInterval(300*time.Millisecond),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnPartitionsRevoked(m.revoked), kgo.OnPartitionsLost(m.lost),
	)...)
	var ctx context.Context
	ctx, m.leave = context.WithCancel(w.readers.ctx)
	w.readers.run(func(context.Context) {
		defer client.CloseAllowingRebalance()
		for pause(ctx, writePause) {
			fetches := client.PollFetches(ctx)
			if ctx.Err() != nil {
				return
			}
			w.addFetches(groupName, fmt.Sprint(m.name, "/", m.assignments.Load()), fetches)
			m.commit(ctx, client)
			client.AllowRebalance()
		}
	})
	return m
}

func (m *member) assigned(_ context.Context, client *kgo.Client, assigned map[string][]int32) {
	_, generation := client.GroupMetadata()
	for _, partition := range assigned[topicName] {
		m.addClaim(claim{Member: m.name, Generation: generation, Partition: partition, At: m.now()})
	}
}

func (m *member) revoked(context.Context, *kgo.Client, map[string][]int32) { m.assignments.Add(1) }

func (m *member) lost(context.Context, *kgo.Client, map[string][]int32) {
	m.assignments.Add(1)
	m.complain(m.name, m.now(), errors.New("lost its partitions"), false)
}

func (m *member) commit(ctx context.Context, client *kgo.Client) {
	began := m.now()
	client.CommitOffsetsSync(ctx, client.UncommittedOffsets(), func(_ *kgo.Client, req *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, err error) {
		if err != nil {
			if ctx.Err() == nil {
				m.complain(m.name, began, fmt.Errorf("commit: %w", err), false)
			}
			return
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					m.complain(m.name, began, fmt.Errorf("commit: %w", err), false)
				} else {
					m.addClaim(claim{Member: m.name, Generation: req.Generation, Partition: p.Partition, Commit: true, At: began})
				}
			}
		}
	})
}

// awaitStableGroup waits out any rebalance, and the session of any member that could not say that it left.
func (w *workload) awaitStableGroup() {
	want := residents
	if w.visitor != nil {
		want++
	}
	await(w.t, "the group is stable", func(ctx context.Context) error {
		groups, err := w.admin.DescribeGroups(ctx, groupName)
		g := groups[groupName]
		return errors.Join(err, unless(g.State == "Stable" && len(g.Members) == want, "it is %s with %d members", g.State, len(g.Members)))
	})
}
