package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/job"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/trigger"
)

// surveyRest is how many times as long as a survey took it is used for, which bounds what watching a large cluster costs.
const surveyRest = 10

// Survey is the whole cluster, as its catalog has it. It is shared, and must not be changed.
type Survey struct {
	Topics   []Topic
	Groups   []Group
	Tables   []table.Info
	Triggers []trigger.Info
	Jobs     []job.Job
	// Behind is set if the catalog has lost commits.
	Behind bool
}

// Topic is one, with its partitions' bounds.
type Topic struct {
	*topic.Topic
	Bounds []log.Bounds
	// Messages counts offsets, and so any that were compacted away or are a transaction's markers.
	Messages, Bytes int64
}

// Group is a consumer group, and how far behind it is.
type Group struct {
	group.Summary
	Positions []Position
}

// Position is a group's in one partition of a topic that it has committed in. Committed is -1 if not in that partition.
type Position struct {
	Topic               string
	Partition           int32
	Committed, End, Lag int64
}

// Survey returns a recent one.
func (m *Monitor) Survey(ctx context.Context) (*Survey, error) {
	m.surveying.Lock()
	defer m.surveying.Unlock()
	began := time.Now()
	if began.Before(m.staleAt) {
		return m.survey, nil
	}
	s := new(Survey)
	groups, err := m.Groups.Survey(ctx) // first, so that no offset is past its end
	if err == nil {
		err = m.Catalog.View(ctx, func(r catalog.Reader) error { return s.read(ctx, r) })
	}
	if err == nil {
		s.Triggers, err = m.Triggers.List(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.addGroups(groups)
	m.survey, m.staleAt = s, time.Now().Add(surveyRest*time.Since(began))
	return s, nil
}

func (s *Survey) read(ctx context.Context, r catalog.Reader) error {
	topics, err := topic.ReadAll(ctx, r)
	s.Topics = make([]Topic, len(topics))
	for i := 0; err == nil && i < len(topics); i++ {
		t := Topic{Topic: topics[i]}
		t.Bounds, err = log.ReadBounds(ctx, r, t.Topic)
		for _, b := range t.Bounds {
			t.Messages, t.Bytes = t.Messages+int64(b.End-b.Start), t.Bytes+b.Bytes
		}
		s.Topics[i] = t
	}
	if err == nil {
		s.Tables, err = table.List(ctx, r)
	}
	if err == nil {
		s.Jobs, err = job.All(ctx, r)
	}
	if err == nil {
		err = files.CheckBehind(ctx, r)
	}
	if s.Behind = errors.Is(err, files.ErrCatalogBehind); s.Behind {
		return nil
	}
	return err
}

func (s *Survey) addGroups(all []group.Progress) {
	bounds := map[topic.ID][]log.Bounds{}
	for _, t := range s.Topics {
		bounds[t.ID] = t.Bounds
	}
	for _, each := range all {
		g, starts := Group{Summary: each.Summary}, map[topic.ID]int{}
		for _, o := range each.Offsets {
			partitions := bounds[o.TopicID]
			if _, seen := starts[o.TopicID]; !seen {
				starts[o.TopicID] = len(g.Positions)
				for index, b := range partitions {
					g.Positions = append(g.Positions, Position{o.Topic, int32(index), -1, int64(b.End), int64(b.End - b.Start)})
				}
			}
			if int(o.Index) < len(partitions) {
				p := &g.Positions[starts[o.TopicID]+int(o.Index)]
				p.Committed, p.Lag = o.Offset, min(p.Lag, max(p.End-o.Offset, 0))
			}
		}
		s.Groups = append(s.Groups, g)
	}
}
