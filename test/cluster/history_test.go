package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

const (
	partitions = 3
	// messagesPerColumn is how often a writer brings a new field, which makes the next query write the table out.
	messagesPerColumn = 60
)

// moment is the time since the history began, on the test's own clock.
type moment = time.Duration

// message is a writer's nth. Its value follows from that.
type message struct {
	Writer string `json:"writer"`
	N      int    `json:"n"`
}

func (m message) String() string { return fmt.Sprintf("%s #%d", m.Writer, m.N) }

func (m message) value() []byte {
	return fmt.Appendf(nil, `{"writer":%q,"n":%d,"field%d":true}`, m.Writer, m.N, m.N/messagesPerColumn)
}

// parseMessage turns a value that has been changed into a message that nobody sent.
func parseMessage(value []byte) (m message) {
	if json.Unmarshal(value, &m) != nil || !bytes.Equal(value, m.value()) {
		return message{Writer: string(value)}
	}
	return m
}

type outcome string

const (
	succeeded outcome = "succeeded"
	failed    outcome = "failed" // for certain
	unknown   outcome = "unknown"
)

// write is one try at producing a message.
type write struct {
	Message      message
	Partition    int32
	Began, Ended moment
	Outcome      outcome
	Offset       int64  // if it succeeded
	Error        string `json:",omitempty"`
}

// read is a record that a consumer received.
type read struct {
	Consumer string
	// Session is a span in which the consumer had no reason to go back: for a member of a group, one assignment.
	Session   string
	Partition int32
	Offset    int64
	Message   message
	At        moment
}

// claim is the coordinator's word that a member has a partition: an assignment, or the acceptance of a commit.
type claim struct {
	Member     string
	Generation int32
	Partition  int32
	Commit     bool
	At         moment // when an assignment had arrived, or before a commit was sent
}

// query is a whole reading, in SQL, of the table or the topic.
type query struct {
	Broker, From string
	Began        moment
	Rows         [partitions]digest
}

// digest stands for a set of a partition's records, whatever their order.
type digest struct {
	Count int
	Sum   uint64
}

func (d digest) with(offset int64, m message) digest {
	const prime = 1099511628211
	hash := uint64(offset) + 1
	for _, b := range fmt.Append(nil, m) {
		hash = (hash ^ hash>>29 ^ uint64(b)) * prime
	}
	return digest{d.Count + 1, d.Sum + hash}
}

// complaint is an error that reached an application.
type complaint struct {
	Client, Error string
	Began, Ended  moment
	// Fatal says that no fault excuses it.
	Fatal bool
}

// period is when a fault was in force.
type period struct {
	Fault    string
	From, To moment
	// Unnoticed says that it must cause no complaint.
	Unnoticed bool
}

// history is all that the clients saw, and the log as it was afterwards.
type history struct {
	Writes     []write
	Reads      []read
	Claims     []claim
	Queries    []query
	Complaints []complaint
	Periods    []period
	// Consumers has the partitions that each must have read to the end.
	Consumers map[string][]int32
	Log       [partitions][]message
	Ledger    ledger
}

func (h *history) String() string {
	outcomes, records, generations := map[outcome]int{}, 0, map[int32]bool{}
	for _, w := range h.Writes {
		outcomes[w.Outcome]++
	}
	for _, log := range h.Log {
		records += len(log)
	}
	for _, c := range h.Claims {
		generations[c.Generation] = true
	}
	return fmt.Sprintf("%d records; writes: %d succeeded, %d failed, %d unknown; %d reads, %d generations, %d queries, %d complaints; %v",
		records, outcomes[succeeded], outcomes[failed], outcomes[unknown], len(h.Reads), len(generations), len(h.Queries), len(h.Complaints), &h.Ledger)
}
