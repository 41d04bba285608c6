package engine

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// The headers that the engine adds.
const (
	RuleHeader      = "penstock.rule"
	StageHeader     = "penstock.stage"
	ErrorHeader     = "penstock.error"
	PartHeader      = "penstock.part"
	EncryptedHeader = "penstock.encrypted"
)

const (
	maxReasonBytes = 500
	// framingBytes covers a batch of one message, and what marks a dead letter's part.
	framingBytes = 256
	minPartBytes = 256
)

// Output says how records become messages.
type Output struct {
	Topic      string // for records that no stage has routed
	DeadLetter string
	// MaxMessageBytes is the most that the sink takes.
	MaxMessageBytes int
	// NewSeal, unless it is nil, gives each worker a function that encrypts dead letters.
	NewSeal func() func(dst, plain []byte) []byte
}

// compose makes a batch's messages.
func (w *worker) compose(j *job) {
	for i := range j.batch.Records {
		r := &j.batch.Records[i]
		if r.Live() {
			w.composeLive(j, r)
		}
		if r.Err != nil {
			w.composeDead(j, r)
		}
	}
}

func (w *worker) composeLive(j *job, r *record.Record) {
	m := kgo.Record{Topic: w.Output.Topic, Key: r.Key, Value: j.batch.Encoded(r), Headers: r.Headers, Timestamp: r.Time}
	size := sizeOf(&m)
	for _, route := range r.Routes {
		size += len(RuleHeader) + len(route.Rule)
	}
	if size > w.Output.MaxMessageBytes {
		r.Err = fmt.Errorf("the message takes %d bytes and the topics allow %d; raise their max.message.bytes", size, w.Output.MaxMessageBytes)
		r.FailedIn = outputStage
		return
	}
	if len(r.Routes) == 0 {
		j.messages = append(j.messages, m)
	}
	for _, route := range r.Routes {
		m.Topic, m.Headers = route.Topic, r.Headers
		if route.Rule != nil {
			start := len(j.headers)
			j.headers = append(append(j.headers, r.Headers...), kgo.RecordHeader{Key: RuleHeader, Value: route.Rule})
			m.Headers = j.headers[start:]
		}
		j.messages = append(j.messages, m)
	}
}

// composeDead sends a record as the source gave it, in parts if it is too large for one message.
func (w *worker) composeDead(j *job, r *record.Record) {
	reason := r.Err.Error()
	reason = reason[:min(len(reason), maxReasonBytes)]
	w.lastFailure.Store(new(r.FailedIn + ": " + reason))
	w.metrics.deadLetters.Add(1)

	if w.seal != nil {
		reason = "the reason is withheld, since it may quote the record; the pipeline's standard error has the latest"
	}
	r.AddHeader(StageHeader, []byte(r.FailedIn))
	r.AddHeader(ErrorHeader, []byte(reason))
	value := r.Original
	if w.seal != nil && value != nil {
		value = j.batch.Keep(w.seal(j.batch.Spare(len(value)+framingBytes), value))
		r.AddHeader(EncryptedHeader, []byte("true"))
	}
	m := kgo.Record{Topic: w.Output.DeadLetter, Key: r.Key, Headers: r.Headers, Timestamp: r.Time}
	room := max(w.Output.MaxMessageBytes-sizeOf(&m), minPartBytes)
	if len(value) <= room {
		m.Value = value
		j.messages = append(j.messages, m)
		return
	}
	if m.Key == nil { // a key keeps the parts in one partition
		m.Key = strconv.AppendInt(nil, j.opened.UnixNano(), 36)
	}
	parts := slices.Collect(slices.Chunk(value, room))
	for i, part := range parts {
		m.Value = part
		m.Headers = append(slices.Clip(r.Headers), kgo.RecordHeader{Key: PartHeader, Value: fmt.Appendf(nil, "%d/%d", i+1, len(parts))})
		j.messages = append(j.messages, m)
	}
}

func sizeOf(m *kgo.Record) int {
	const lengthBytes = 10
	size := framingBytes + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Key) + len(h.Value) + lengthBytes
	}
	return size
}
