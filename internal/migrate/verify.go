package migrate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/penstock-io/penstock/internal/render"
)

// progressOffsets is how far a comparison goes between two updates of the progress.
const progressOffsets = 4096

// Verify compares the clusters, changing neither. After a copy, what the source has gained since is only noted.
func (m *Import) Verify(ctx context.Context) (total Tally, _ error) {
	groups, groupsErr := m.source.groupOffsets(ctx)
	pairs, err := m.survey(ctx)
	if err = cmp.Or(groupsErr, err); err != nil {
		return total, err
	}
	m.Progress.Done.Store(0)
	m.Progress.Total.Store(0)
	var both [][2]partition
	ends := map[partitionName]offset{}
	for _, t := range pairs {
		for i := range m.verifyTopic(t) {
			source, target := t.source.partitions[i], t.target.partitions[i]
			both, ends[source.partitionName] = append(both, [2]partition{source, target}), target.end
			m.Progress.Total.Add(int64(max(0, min(source.stable, target.stable)-min(source.start, target.start))))
		}
	}
	var mu sync.Mutex
	err = inParallel(m.config.Parallel, both, func(p [2]partition) error {
		tally, err := m.verifyPartition(ctx, p[0], p[1])
		mu.Lock()
		defer mu.Unlock()
		total.add(tally)
		return err
	})
	if err != nil {
		return total, err
	}
	return total, m.verifyGroups(ctx, groups, ends)
}

// behindf reports something of the source's that the target does not have yet.
func (m *Import) behindf(format string, args ...any) {
	if copied := m.moved.Topics > 0; copied {
		m.report.notef("The source has changed since the copy: "+format+".", args...)
	} else {
		m.report.problemf(format, args...)
	}
}

// verifyTopic returns how many partitions there are to compare.
func (m *Import) verifyTopic(t pair) int {
	if t.target == nil {
		m.behindf("topic %s is not on the target", t.source.name)
		return 0
	}
	have, want := len(t.target.partitions), len(t.source.partitions)
	if have != want {
		m.behindf("topic %s has %s on the target and %d on the source", t.source.name, render.Count(have, "partition"), want)
	}
	configs, _ := wantedConfigs(t, m.config.TopicConfigs)
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		m.behindf("topic %s has %s=%s on the target, and not %s", t.source.name, name, t.target.config(name), *configs[name])
	}
	return min(have, want)
}

func (m *Import) verifyPartition(ctx context.Context, source, target partition) (Tally, error) {
	if target.end < source.stable {
		m.behindf("%s ends at offset %d on the target and at %d on the source", source, target.end, source.stable)
	} else if target.end > source.stable {
		m.report.notef("The target has more than the source in %s: %s, not compared.", source, between(source.stable, target.end))
	}
	until, counted := min(source.stable, target.stable), min(source.start, target.start)
	c, err := m.compare(ctx, source, target, counted, until, func(at offset) {
		if at-counted >= progressOffsets {
			m.Progress.Done.Add(int64(at - counted))
			counted = at
		}
	})
	m.Progress.Done.Add(int64(max(0, until-counted)))
	if err == nil {
		err = cmp.Or(supersedeFrom(ctx, c, m.source, source, until), supersedeFrom(ctx, c, m.target, target, until))
	}
	if err != nil {
		return Tally{}, err
	}
	if c.settle(); c.differences > 0 {
		m.report.problemf("%s differs in %s: %s", source, render.Count(c.differences, "record"), c.firstDifference)
	}
	return c.Tally, nil
}

// compareEnds compares from an offset to the target's end, taking compaction on trust.
func (m *Import) compareEnds(ctx context.Context, source, target partition, from offset) (*comparison, error) {
	return m.compare(ctx, source, target, max(from, source.start), target.end, func(offset) {})
}

func (m *Import) compare(ctx context.Context, source, target partition, from, until offset, reached func(offset)) (*comparison, error) {
	sources := m.source.newCursor(ctx, source, from, until)
	defer sources.close()
	targets := m.target.newCursor(ctx, target, from, until)
	defer targets.close()
	c := newComparison(source.of, target.of, time.Now)
	return c, c.walk(sources, targets, reached)
}

// supersedeFrom looks past what was compared, since compaction may have gone by records there.
func supersedeFrom(ctx context.Context, c *comparison, in *cluster, p partition, from offset) error {
	if len(c.owed) == 0 {
		return nil
	}
	p, err := in.revisit(ctx, p)
	if err != nil {
		return err
	}
	later := in.newCursor(ctx, p, from, p.stable)
	defer later.close()
	for ; later.record != nil && len(c.owed) > 0; later.step() {
		c.supersede(later.record)
	}
	return later.err
}

func (m *Import) verifyGroups(ctx context.Context, sources map[string]kadm.Offsets, ends map[partitionName]offset) error {
	targets, err := m.target.groupOffsets(ctx)
	if err != nil {
		return err
	}
	for _, group := range slices.Sorted(maps.Keys(sources)) {
		for _, want := range positionsWithin(sources[group], ends) {
			if have, exists := targets[group].Lookup(want.Topic, want.Partition); !exists || have.At < want.At {
				m.behindf("group %s has not reached offset %d in %s on the target", group, want.At, partitionName{want.Topic, want.Partition})
				break
			}
		}
	}
	return nil
}
