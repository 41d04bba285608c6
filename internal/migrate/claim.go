package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// claimGroup is a group on the target whose offsets say which partitions are copies, of what,
// and from where on. Without it, one whose records the source has since dropped would look like a stranger's.
const claimGroup = "penstock-import"

// tailOffsets is how much of a partition's end is compared before the copy goes on.
const tailOffsets = 1000

// origin names a topic of the source for good.
func (m *Import) origin(t *topicState) string { return m.source.id + " " + t.id.String() }

func (m *Import) readClaims(ctx context.Context) (kadm.OffsetResponses, error) {
	claims, err := m.target.admin.FetchOffsets(ctx, claimGroup)
	if err = cmp.Or(err, claims.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("read group %s on the target: %w", claimGroup, err)
	}
	return claims, nil
}

// admit returns, by topic, why a target may not be written to.
func (m *Import) admit(ctx context.Context, pairs []pair, claims kadm.OffsetResponses) map[string]error {
	type doubt struct{ source, target partition }
	var doubts []doubt
	verdicts := map[string]error{}
	for _, t := range pairs {
		if t.target == nil {
			continue
		}
		if have, want := len(t.target.partitions), len(t.source.partitions); have > want {
			verdicts[t.source.name] = refusef("it has %d partitions on the target and %d on the source", have, want)
			continue
		}
		for i, target := range t.target.partitions {
			claim, _ := claims.Lookup(target.topic, target.index)
			if reached, known := m.reached[target.partitionName]; !known || reached != target.end || claim.Metadata != m.origin(t.source) {
				doubts = append(doubts, doubt{t.source.partitions[i], target})
			}
		}
	}
	var mu sync.Mutex
	_ = inParallel(m.config.Parallel, doubts, func(d doubt) error {
		claim, _ := claims.Lookup(d.target.topic, d.target.index)
		err := m.recognize(ctx, d.source, d.target, claim.Metadata)
		mu.Lock()
		defer mu.Unlock()
		verdicts[d.target.topic] = cmp.Or(verdicts[d.target.topic], err)
		return nil
	})
	return verdicts
}

// recognize refuses a target that is neither empty nor the beginning of the source.
func (m *Import) recognize(ctx context.Context, source, target partition, claimed string) error {
	other := func(format string, args ...any) error {
		return refusef("its partition %d on the target has other records (%s); delete the topic there, or leave it out with --exclude",
			target.index, fmt.Sprintf(format, args...))
	}
	ours := claimed == m.origin(source.of)
	switch {
	case target.start == target.end && target.end <= source.start:
		return nil
	case claimed != "" && !ours:
		return other("it was imported from another cluster, or from an earlier topic of this name")
	case target.end > source.stable:
		return other("it ends at offset %d, and the source's at %d", target.end, source.stable)
	}
	from := target.start
	if ours {
		from = max(from, target.end-tailOffsets)
	}
	found, err := m.compareEnds(ctx, source, target, from)
	switch {
	case err != nil:
		return err
	case found.differences > 0:
		return other("%s", found.firstDifference)
	case found.Same == 0 && !ours:
		return other("none of them is on the source")
	}
	return nil
}

// claim marks the partitions as copies before they get records, and settles where each goes on.
func (m *Import) claim(ctx context.Context, pairs []pair, claims kadm.OffsetResponses) error {
	var fresh kadm.Offsets
	for _, t := range pairs {
		for i, source := range t.source.partitions {
			target := t.target.partitions[i]
			claim, _ := claims.Lookup(target.topic, target.index)
			ours, next := claim.Metadata == m.origin(t.source), target.end
			if empty := target.start == target.end; empty && ours {
				next = max(next, offset(claim.At)) // what the source has dropped since then is lost
			} else if empty {
				next = max(next, source.start)
			}
			if _, known := m.reached[target.partitionName]; !known || !ours || claim.At != int64(next) {
				fresh.Add(kadm.Offset{Topic: target.topic, Partition: target.index, At: int64(next), LeaderEpoch: -1, Metadata: m.origin(t.source)})
			}
			m.reached[target.partitionName] = next
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	return m.commit(ctx, claimGroup, fresh)
}
