package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

const groupsPerRequest = 100

type groupPartition struct {
	group string
	partitionName
}

// groupOffsets returns every group's offsets, less those for which it returns an error.
func (c *cluster) groupOffsets(ctx context.Context) (_ map[string]kadm.Offsets, failure error) {
	listed, err := c.admin.ListGroups(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the %s's groups: %w", c.role, err)
	}
	delete(listed, claimGroup)
	groups := map[string]kadm.Offsets{}
	for names := range slices.Chunk(listed.Groups(), groupsPerRequest) {
		for name, fetched := range c.admin.FetchManyOffsets(ctx, names...) {
			if err := cmp.Or(fetched.Err, fetched.Fetched.Error()); err == nil {
				groups[name] = fetched.Fetched.Offsets()
			} else if !errors.Is(err, kerr.GroupIDNotFound) { // it is gone, or of a kind that has no offsets
				failure = cmp.Or(failure, fmt.Errorf("read group %s on the %s: %w", name, c.role, err))
			}
		}
	}
	return groups, failure
}

// commitGroups gives the target the source's offsets in the pairs' topics, and counts the groups that have any.
func (m *Import) commitGroups(ctx context.Context, sources map[string]kadm.Offsets, pairs []pair, last bool) (int, error) {
	targets, err := m.target.groupOffsets(ctx)
	if err != nil {
		return 0, err
	}
	ends := map[partitionName]offset{}
	for _, t := range pairs {
		for _, p := range t.source.partitions {
			ends[p.partitionName] = m.reached[p.partitionName]
		}
	}
	changes := map[string]kadm.Offsets{}
	for group, offsets := range sources {
		if wanted := positionsWithin(offsets, ends); len(wanted) > 0 {
			changes[group] = m.changesTo(group, wanted, targets[group], last)
		}
	}
	var mu sync.Mutex
	return len(changes), inParallel(m.config.Parallel, slices.Collect(maps.Keys(changes)), func(group string) error {
		if len(changes[group]) == 0 {
			return nil
		}
		err := m.commit(ctx, group, changes[group])
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			changes[group].Each(func(o kadm.Offset) {
				m.written[groupPartition{group, partitionName{o.Topic, o.Partition}}] = offset(o.At)
			})
		}
		if !errors.Is(err, kerr.UnknownMemberID) && !errors.Is(err, kerr.IllegalGeneration) {
			return err
		}
		if last {
			m.report.problemf("group %s has members on the target, so it cannot be given its offsets; stop them and import again", group)
		} else {
			m.report.notef("Group %s has members on the target, and cannot be given its offsets while it does.", group)
		}
		return nil
	})
}

// positionsWithin returns a group's offsets as the target can have them. One past
// a partition's end would make a consumer start afresh, and the leader epochs were the source's.
func positionsWithin(offsets kadm.Offsets, ends map[partitionName]offset) (within []kadm.Offset) {
	for _, o := range offsets.Sorted() {
		if end, moved := ends[partitionName{o.Topic, o.Partition}]; moved && o.At >= 0 {
			within = append(within, kadm.Offset{Topic: o.Topic, Partition: o.Partition, At: min(o.At, int64(end)), LeaderEpoch: -1, Metadata: o.Metadata})
		}
	}
	return within
}

// changesTo returns the offsets to commit. It does not take back a group that has gone on by itself on the target.
func (m *Import) changesTo(group string, wanted []kadm.Offset, current kadm.Offsets, last bool) (changes kadm.Offsets) {
	for _, o := range wanted {
		key := groupPartition{group, partitionName{o.Topic, o.Partition}}
		have, exists := current.Lookup(o.Topic, o.Partition)
		if exists && have.At > o.At && offset(have.At) != m.written[key] {
			if last {
				m.report.notef("Group %s is further on in %s on the target than on the source, and stays there.", group, o.Topic)
			}
			continue
		}
		if !exists || have.At != o.At || have.Metadata != o.Metadata {
			changes.Add(o)
		} else {
			m.written[key] = offset(o.At)
		}
	}
	return changes
}

func (m *Import) commit(ctx context.Context, group string, offsets kadm.Offsets) error {
	committed, err := m.target.admin.CommitOffsets(ctx, group, offsets)
	if err = cmp.Or(err, committed.Error()); err != nil {
		return fmt.Errorf("commit group %s on the target: %w", group, err)
	}
	return nil
}
