package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/penstock-io/penstock/internal/batch"
)

type offset = batch.Offset

type partitionName struct {
	topic string
	index int32
}

func (p partitionName) String() string { return fmt.Sprintf("partition %d of %s", p.index, p.topic) }

// partition is what a survey found of one partition in one cluster.
type partition struct {
	partitionName
	of                 *topicState
	leader             int32
	start, stable, end offset
}

// topicState is what a survey found of one topic in one cluster.
type topicState struct {
	name       string
	id         kadm.TopicID
	configs    map[string]kadm.Config // with the defaults
	partitions []partition
	err        error // why the rest is not to be trusted
}

func (t *topicState) config(name string) string {
	config := t.configs[name]
	return config.MaybeValue()
}

func (t *topicState) compacts() bool { return strings.Contains(t.config("cleanup.policy"), "compact") }

func (t *topicState) deletes() bool { return strings.Contains(t.config("cleanup.policy"), "delete") }

// pair is a topic of the source, and its namesake on the target if there is one.
type pair struct{ source, target *topicState }

// survey returns the topics to move, by name, less those for which it returns an error.
func (m *Import) survey(ctx context.Context) (pairs []pair, failure error) {
	sources, err := m.source.survey(ctx, func(name string) bool { return m.config.selects(name) && !m.refused[name] })
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 && len(m.refused) == 0 {
		m.report.notef("The source has no topic to import.")
	}
	targets, err := m.target.survey(ctx, func(name string) bool { return sources[name] != nil })
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		t := pair{sources[name], targets[name]}
		err := t.source.err
		if err == nil && t.target != nil {
			err = t.target.err
		}
		if failure = cmp.Or(failure, err); err == nil {
			pairs = append(pairs, t)
		}
	}
	return pairs, failure
}

func (c *cluster) survey(ctx context.Context, wanted func(name string) bool) (map[string]*topicState, error) {
	details, err := c.admin.ListTopics(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the %s's topics: %w", c.role, err)
	}
	maps.DeleteFunc(details, func(name string, _ kadm.TopicDetail) bool { return !wanted(name) })
	return c.describe(ctx, details)
}

// revisit returns a partition as it is now.
func (c *cluster) revisit(ctx context.Context, p partition) (partition, error) {
	details, err := c.admin.ListTopics(ctx, p.topic)
	if err != nil {
		return p, err
	}
	topics, err := c.describe(ctx, details)
	switch t := topics[p.topic]; {
	case err != nil:
		return p, err
	case t == nil || t.id != p.of.id || int(p.index) >= len(t.partitions):
		return p, errDeleted
	default:
		return t.partitions[p.index], t.err
	}
}

var errDeleted = errors.New("the topic has been deleted")

func (c *cluster) describe(ctx context.Context, details kadm.TopicDetails) (map[string]*topicState, error) {
	topics, names := map[string]*topicState{}, details.Names()
	if len(names) == 0 {
		return topics, nil // to the calls below, no names would mean all
	}
	configs, configsErr := c.admin.DescribeTopicConfigs(ctx, names...)
	starts, startsErr := c.admin.ListStartOffsets(ctx, names...)
	ends, endsErr := c.admin.ListEndOffsets(ctx, names...)
	// After the ends, so that only an open transaction leaves it short of one.
	stables, stablesErr := c.admin.ListCommittedOffsets(ctx, names...)
	if err := cmp.Or(configsErr, startsErr, endsErr, stablesErr); err != nil {
		return nil, fmt.Errorf("describe the %s's topics: %w", c.role, err)
	}
	for name, detail := range details {
		t := &topicState{name: name, id: detail.ID, configs: map[string]kadm.Config{}, err: detail.Err}
		find := func(listed kadm.ListedOffsets, index int32) offset {
			found, exists := listed.Lookup(name, index)
			if !exists || found.Err != nil || found.Offset < 0 {
				t.err = cmp.Or(t.err, found.Err, fmt.Errorf("partition %d has no offsets", index))
			}
			return offset(found.Offset)
		}
		for index := range int32(len(detail.Partitions)) {
			p := partition{partitionName: partitionName{name, index}, of: t, leader: detail.Partitions[index].Leader, start: find(starts, index)}
			p.stable = max(p.start, find(stables, index))
			p.end = max(p.stable, find(ends, index))
			t.partitions = append(t.partitions, p)
		}
		topics[name] = t
	}
	for _, described := range configs {
		if t := topics[described.Name]; t != nil {
			for _, config := range described.Configs {
				t.configs[config.Key] = config
			}
			if t.err = cmp.Or(t.err, described.Err); t.err != nil {
				t.err = fmt.Errorf("describe topic %s on the %s: %w", t.name, c.role, t.err)
			}
		}
	}
	return topics, nil
}
