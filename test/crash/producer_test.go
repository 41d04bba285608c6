package crash

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
)

// maxInFlight leaves one of the five batches that a partition remembers for a
// request that was answered and is sent again all the same.
const maxInFlight = 4

// producer outlives machines. An idempotent one sends again what was not
// answered; any other gives it up.
type producer struct {
	name    int
	id      int64 // negative without idempotence
	random  *rand.Rand
	ledgers *ledgers

	next       [partitions]int
	answered   *request // the last that was
	unanswered []*request
}

// request has a batch for each of some partitions.
type request struct {
	messages [partitions][]message
	writes   []log.Write
	append   *log.Append
}

// run produces until the power fails.
func (p *producer) run(m *machine) error {
	if p.id < 0 {
		p.unanswered = nil
	} else if p.answered != nil && p.random.IntN(2) == 0 {
		p.unanswered = append([]*request{p.answered}, p.unanswered...)
	}
	p.answered = nil
	stream := m.log.NewStream()
	for _, r := range p.unanswered {
		p.submit(m, stream, r)
	}
	for {
		for window := 1 + p.random.IntN(maxInFlight); len(p.unanswered) < window; {
			r := p.compose()
			p.submit(m, stream, r)
			p.unanswered = append(p.unanswered, r)
		}
		oldest := p.unanswered[0]
		if <-oldest.append.Done(); m.isOff() {
			for _, r := range p.unanswered {
				<-r.append.Done()
			}
			return nil
		}
		if err := p.record(oldest); err != nil {
			return fmt.Errorf("producer %d: %w", p.name, err)
		}
		p.answered, p.unanswered = oldest, p.unanswered[1:]
	}
}

func (p *producer) compose() *request {
	r := new(request)
	for _, partition := range p.random.Perm(partitions)[:1+p.random.IntN(partitions)] {
		for range 1 + p.random.IntN(3) {
			r.messages[partition] = append(r.messages[partition], message{p.name, p.next[partition]})
			p.next[partition]++
		}
		p.ledgers[partition].send(r.messages[partition])
	}
	return r
}

func (p *producer) submit(m *machine, stream *log.Stream, r *request) {
	r.writes = nil
	for partition, messages := range r.messages {
		if len(messages) > 0 {
			r.writes = append(r.writes, log.Write{Topic: m.topic, Partition: int32(partition), Batch: p.encode(messages)})
		}
	}
	r.append = logtest.Submit(m.log, stream, r.writes)
}

func (p *producer) encode(messages []message) batch.Batch {
	origin := batch.Anonymous
	if p.id >= 0 {
		origin = batch.Origin{ProducerID: p.id, Sequence: int32(messages[0].n)}
	}
	records := make([]batch.Record, len(messages))
	for i, m := range messages {
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(m.value())}
	}
	return batch.Build(origin, records...)
}

// record enters an answer in the ledgers. While there is power, nothing may be refused.
func (p *producer) record(r *request) (err error) {
	for _, w := range r.writes {
		if w.Err != nil {
			return w.Err
		}
		err = errors.Join(err, p.ledgers[w.Partition].promise(w.Base, r.messages[w.Partition]))
	}
	return err
}
