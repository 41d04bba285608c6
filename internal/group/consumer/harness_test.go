package consumer_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/topic"
)

const rebalanceTimeout = time.Minute

var timing = consumer.Timing{HeartbeatInterval: 5 * time.Second, SessionTimeout: 45 * time.Second}

// sim is a coordinator with a clock of its own.
type sim struct {
	*consumer.Group
	now    time.Time
	list   []consumer.Topic
	topics *consumer.Topics
	ids    byte
	saved  []byte
	writes int
}

func newSim() *sim {
	s := &sim{now: time.Unix(1e9, 0), saved: []byte("{}")}
	s.restart()
	return s
}

// setTopic creates or grows a topic, or with no partitions deletes it.
func (s *sim) setTopic(name string, partitions int32) {
	switch i := slices.IndexFunc(s.list, func(t consumer.Topic) bool { return t.Name == name }); {
	case i < 0 && partitions > 0:
		s.ids++
		s.list = append(s.list, consumer.Topic{ID: topic.ID{name[0], s.ids}, Name: name, Partitions: partitions})
	case i >= 0 && partitions == 0:
		s.list = slices.Delete(s.list, i, i+1)
	case i >= 0:
		s.list[i].Partitions = max(s.list[i].Partitions, partitions)
	}
	s.topics = consumer.NewTopics(s.list)
}

func (s *sim) save() {
	if s.TakeUnsaved() {
		s.saved = check.Must(json.Marshal(s.Snapshot()))
		s.writes++
	}
}

func (s *sim) restart() {
	var snapshot consumer.Snapshot
	s.Group = consumer.Restore(s.now, *check.Must(&snapshot, json.Unmarshal(s.saved, &snapshot)), timing)
	s.topics = consumer.NewTopics(s.list)
}

func (s *sim) wait(d time.Duration) {
	end := s.now.Add(d)
	for due := s.Deadline(); !due.IsZero() && !due.After(end); due = s.Deadline() {
		s.now = due
		s.Tick(due)
		s.save()
	}
	s.now = end
}

func (s *sim) send(req consumer.Request) (consumer.Result, error) {
	if err := req.Validate(); err != nil {
		return consumer.Result{}, err
	}
	defer s.save()
	return s.Heartbeat(s.now, s.topics, req)
}

// client is a consumer. It takes new partitions at once, and lets go of old ones when it settles.
type client struct {
	classic.Identity
	names    []string
	pattern  string
	assignor consumer.Assignor
	visible  func(string) bool

	epoch    consumer.Epoch
	assigned consumer.Assignment // as last told
	owned    consumer.Assignment
}

func reader(id string, names ...string) *client {
	return &client{Identity: classic.Identity{ID: id}, names: names, assignor: consumer.Uniform}
}

func (c *client) fullRequest() consumer.Request {
	req := c.keepAlive()
	req.Identity, req.RebalanceTimeout = c.Identity, rebalanceTimeout
	req.Names, req.Pattern, req.Assignor = append([]string{}, c.names...), &c.pattern, &c.assignor
	req.Owned = union(c.owned, nil)
	return req
}

func (c *client) keepAlive() consumer.Request {
	return consumer.Request{Identity: classic.Identity{ID: c.ID}, Epoch: c.epoch, RebalanceTimeout: -1, Visible: c.visible}
}

func (c *client) hear(result consumer.Result, err error) error {
	if err != nil {
		c.abandon()
		return err
	}
	if c.epoch = result.Epoch; result.Assignment != nil {
		c.assigned, c.owned = result.Assignment, union(c.owned, result.Assignment)
	}
	return nil
}

func (c *client) abandon() { c.epoch, c.assigned, c.owned = consumer.Joining, nil, nil }
func (c *client) settle()  { c.owned = c.assigned }

func (s *sim) beat(c *client) error { return c.hear(s.send(c.fullRequest())) }

func (s *sim) leave(c *client, epoch consumer.Epoch) error {
	c.abandon()
	_, err := s.send(consumer.Request{Identity: c.Identity, Epoch: epoch, RebalanceTimeout: -1})
	return err
}

// converge runs enough rounds for clients to join, hear, let go and take.
func (s *sim) converge(clients ...*client) {
	for range 5 {
		for _, c := range clients {
			_ = s.beat(c) // one that is refused joins in the next round
			c.settle()
		}
	}
}

func union(a, b consumer.Assignment) consumer.Assignment {
	both := consumer.Assignment{}
	for _, each := range []consumer.Assignment{a, b} {
		for id, indexes := range each {
			both[id] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(both[id], indexes))))
		}
	}
	return both
}

// partitions spells an assignment by the first letters of its topics: a0, a1, b0.
func partitions(a consumer.Assignment) (names []string) {
	for id, indexes := range a {
		for _, index := range indexes {
			names = append(names, fmt.Sprintf("%c%d", id[0], index))
		}
	}
	slices.Sort(names)
	return names
}

func (c *client) has() string { return strings.Join(partitions(c.owned), " ") }
