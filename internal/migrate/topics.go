package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/topic"
)

// errRefused marks a reason to leave a topic alone that no retry would change.
var errRefused = errors.New("is not imported")

func refusef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errRefused, fmt.Sprintf(format, args...))
}

// prepare returns the pairs that are ready for records, with their targets as it leaves them.
func (m *Import) prepare(ctx context.Context, pairs []pair) (ready []pair, failure error) {
	claims, err := m.readClaims(ctx)
	if err != nil {
		return nil, err
	}
	verdicts := m.admit(ctx, pairs, claims)
	for _, t := range pairs {
		err := verdicts[t.source.name]
		if err == nil {
			t.target, err = m.shape(ctx, t)
		}
		switch {
		case err == nil:
			ready = append(ready, t)
		case errors.Is(err, errRefused):
			m.refused[t.source.name] = true
			m.report.problemf("topic %s %v", t.source.name, err)
		default:
			failure = cmp.Or(failure, fmt.Errorf("prepare topic %s: %w", t.source.name, err))
		}
	}
	if err := m.claim(ctx, ready, claims); err != nil {
		return nil, err
	}
	return ready, failure
}

// shape gives the target the source's partitions and configs.
func (m *Import) shape(ctx context.Context, t pair) (*topicState, error) {
	name, count, admin := t.source.name, len(t.source.partitions), m.target.admin
	configs, unknown := wantedConfigs(t, m.config.TopicConfigs)
	if len(unknown) > 0 {
		m.report.notef("Configs that Penstock does not have are left out: %s.", strings.Join(unknown, ", "))
	}
	if t.target == nil {
		created, err := admin.CreateTopic(ctx, int32(count), topic.Default, configs, name)
		if err != nil {
			return nil, adminError(err, created.ErrMessage)
		}
		t.target, configs = &topicState{name: name}, nil
	} else if count > len(t.target.partitions) {
		grown, err := admin.UpdatePartitions(ctx, count, name)
		if err = cmp.Or(err, grown[name].Err); err != nil {
			return nil, adminError(err, grown[name].ErrMessage)
		}
	}
	for index := len(t.target.partitions); index < count; index++ {
		t.target.partitions = append(t.target.partitions, partition{partitionName: partitionName{name, int32(index)}, of: t.target})
	}
	if len(configs) == 0 {
		return t.target, nil
	}
	var changes []kadm.AlterConfig
	for key, value := range configs {
		changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: key, Value: value})
	}
	altered, err := admin.AlterTopicConfigs(ctx, changes, name)
	for _, result := range altered {
		err = cmp.Or(err, adminError(result.Err, result.ErrMessage))
	}
	return t.target, err
}

func adminError(err error, message string) error {
	for _, lasting := range []error{kerr.InvalidConfig, kerr.InvalidTopicException, kerr.InvalidPartitions, kerr.PolicyViolation} {
		if errors.Is(err, lasting) {
			return refusef("%s", cmp.Or(message, err.Error()))
		}
	}
	return err
}

// wantedConfigs returns the configs that the target must be given, and the source's that it cannot have.
// What a topic inherits from its brokers counts too, or a retention for ever could become one of a week.
func wantedConfigs(t pair, overrides map[string]string) (wanted map[string]*string, unknown []string) {
	values, others := map[string]string{}, maps.Clone(t.source.configs)
	for c := range topic.Configs() {
		delete(others, c.Name)
		config := t.source.configs[c.Name]
		if config.Value == nil {
			continue
		}
		// A table that only the target gives a topic is not taken away.
		inherits := c.Effect != "" && !strings.HasPrefix(c.Name, "table.") && (t.target != nil || *config.Value != c.Default)
		if inherits || config.Source == kmsg.ConfigSourceDynamicTopicConfig {
			values[c.Name] = *config.Value
		}
	}
	maps.Copy(values, overrides)
	wanted = map[string]*string{}
	for name, value := range values {
		if t.target == nil || !sameConfig(t.target.config(name), value) {
			wanted[name] = &value
		}
	}
	maps.DeleteFunc(others, func(_ string, c kadm.Config) bool { return c.Source != kmsg.ConfigSourceDynamicTopicConfig })
	return wanted, slices.Sorted(maps.Keys(others))
}

// sameConfig allows for the ways to spell a number or a list.
func sameConfig(a, b string) bool {
	x, xErr := strconv.ParseFloat(a, 64)
	y, yErr := strconv.ParseFloat(b, 64)
	if xErr == nil && yErr == nil {
		return x == y
	}
	items := func(list string) []string {
		return slices.Sorted(strings.SplitSeq(strings.ToLower(strings.ReplaceAll(list, " ", "")), ","))
	}
	return slices.Equal(items(a), items(b))
}
