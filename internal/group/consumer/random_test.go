package consumer_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/topic"
)

var topicNames = []string{"a", "b", "c"}

// wants reports whether c subscribes to the topic of a partition such as a0.
func (c *client) wants(partition string) bool {
	name := partition[:1]
	return slices.Contains(c.names, name) || c.pattern != "" && regexp.MustCompile(c.pattern).MatchString(name)
}

// history is a group and four clients, two of them static, that do anything the protocol allows.
type history struct {
	*sim
	clients []*client
	unsure  map[*client]bool // its next request must be full
	births  int
}

func (h *history) someone(t *rapid.T) *client { return h.clients[rapid.IntRange(0, 3).Draw(t, "who")] }

func (h *history) heartbeat(t *rapid.T) {
	c := h.someone(t)
	req := c.fullRequest()
	if c.epoch != consumer.Joining && !h.unsure[c] && rapid.Bool().Draw(t, "brief") {
		req = c.keepAlive()
	}
	result, err := h.send(req)
	if errors.Is(err, consumer.ErrFencedEpoch) {
		t.Fatalf("an honest member was fenced: %v", err)
	}
	if h.unsure[c] = rapid.IntRange(0, 4).Draw(t, "fate") == 0; !h.unsure[c] {
		_ = c.hear(result, err) // one that is refused joins again
	}
}

func (h *history) subscribe(t *rapid.T) {
	c := h.someone(t)
	c.names = rapid.SliceOfN(rapid.SampledFrom(topicNames), 0, 3).Draw(t, "names")
	c.pattern = rapid.SampledFrom([]string{"", "", "[ab]", "."}).Draw(t, "pattern")
	c.assignor = rapid.SampledFrom([]consumer.Assignor{consumer.Uniform, consumer.Range}).Draw(t, "assignor")
	h.unsure[c] = true
}

// replace ends a client, by a leave or a crash, and starts another in its place.
func (h *history) replace(t *rapid.T) {
	c := h.someone(t)
	if epoch := consumer.Epoch(rapid.IntRange(-2, 0).Draw(t, "farewell")); epoch != 0 {
		_ = h.leave(c, epoch) // it may not be a member
	}
	c.abandon()
	h.births++
	c.ID = fmt.Sprint(h.births)
}

// checkOwners fails if two members both take a partition to be theirs. One that
// has timed out may, but then it cannot commit.
func (h *history) checkOwners(t *rapid.T) {
	type partition struct {
		topic topic.ID
		index int32
	}
	owners := map[partition]string{}
	for _, c := range h.clients {
		if errors.Is(h.AdmitMember(classic.Identity{ID: c.ID}, c.epoch), classic.ErrUnknownMember) {
			continue
		}
		for id, indexes := range c.owned {
			for _, index := range indexes {
				if other, taken := owners[partition{id, index}]; taken {
					t.Fatalf("%s and %s both own %c%d", other, c.ID, id[0], index)
				}
				owners[partition{id, index}] = c.ID
			}
		}
	}
}

// checkOutcome fails unless each wanted partition is with one member that wants it.
func (h *history) checkOutcome(t *rapid.T) {
	var got, want []string
	for _, c := range h.clients {
		got = append(got, partitions(c.owned)...)
		if slices.ContainsFunc(partitions(c.owned), func(p string) bool { return !c.wants(p) }) {
			t.Fatalf("%+v has a topic that it does not want", c)
		}
	}
	for _, each := range h.list {
		for index := range each.Partitions {
			if slices.ContainsFunc(h.clients, func(c *client) bool { return c.wants(each.Name) }) {
				want = append(want, fmt.Sprint(each.Name, index))
			}
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || h.State() != classic.Stable {
		t.Fatalf("the group is %s and its members have %v; want %v", h.State(), got, want)
	}
	if h.Snapshot().Assignor == consumer.Uniform {
		checkEven(t, h.clients)
	}
}

// Through lost replies, crashes, restarts and changing topics, no partition has
// two owners. Left in peace the group becomes stable, and left alone empty.
func TestAnyHistoryIsSafeAndConverges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history{sim: newSim(), unsure: map[*client]bool{}}
		for i, instance := range []string{"", "", "i", "j"} {
			h.clients = append(h.clients, reader(fmt.Sprint("first", i), "a", "b"))
			h.clients[i].InstanceID = instance
		}
		h.setTopic("a", 6)
		actions := map[string]func(*rapid.T){
			"subscribe": h.subscribe,
			"replace":   h.replace,
			"settle":    func(t *rapid.T) { h.someone(t).settle() },
			"restart":   func(*rapid.T) { h.restart() },
			"wait":      func(t *rapid.T) { h.wait(time.Duration(rapid.IntRange(1, 50).Draw(t, "seconds")) * time.Second) },
			"topic": func(t *rapid.T) {
				h.setTopic(rapid.SampledFrom(topicNames).Draw(t, "topic"), rapid.Int32Range(0, 9).Draw(t, "partitions"))
			},
			"heartbeats": func(t *rapid.T) {
				for range 6 {
					h.heartbeat(t)
					h.checkOwners(t)
				}
			},
		}
		for range 4 {
			t.Repeat(actions)
		}
		for range 2 { // the members that crashed time out
			h.converge(h.clients...)
			h.wait(timing.SessionTimeout - time.Second)
		}
		h.converge(h.clients...)
		h.checkOutcome(t)

		h.wait(timing.SessionTimeout)
		if !h.Idle() || !h.Deadline().IsZero() {
			t.Fatalf("deadline %v, group %+v", h.Deadline(), h.Snapshot())
		}
	})
}
