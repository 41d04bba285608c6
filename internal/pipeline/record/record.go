// Package record is what flows through a pipeline. A record is bytes until a
// stage parses it; from then on it is fields, and is sent as a JSON object.
// All its memory belongs to a Batch, which is used again once it is delivered,
// so a warm pipeline allocates nothing for a record.
package record

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ValueField takes a record's bytes when a field is added to one that nothing has parsed.
const ValueField = "value"

// Record is one line, datagram, packet, message or frame.
type Record struct {
	Key     []byte
	Value   []byte // stages replace it, and never write into it
	Headers []kgo.RecordHeader
	Time    time.Time // its timestamp in Kafka; the time of sending when zero
	Capture Capture

	Parsed bool // Fields are sent, instead of Value
	Fields []Field
	Routes []Route // set by Batch.Route; the pipeline's own topic when empty

	Original []byte // Value as the source gave it
	Dropped  bool   // by a filter
	Err      error  // why it is a dead letter
	FailedIn string // the stage that set Err
}

// Capture says how a packet was captured. It is zero for any other record.
type Capture struct {
	Time      time.Time
	WireBytes int
	LinkType  uint16 // as numbered in pcap files
	Valid     bool
}

// Route is a topic that a record goes to, and the rule that chose it, if any.
type Route struct {
	Topic string
	Rule  []byte
}

// Field is a named value.
type Field struct {
	Name  string
	Value Value
}

// Live reports whether later stages still work on the record.
func (r *Record) Live() bool { return !r.Dropped && r.Err == nil }

// Get returns a field's value.
func (r *Record) Get(name string) (Value, bool) {
	if i := r.index(name); i >= 0 {
		return r.Fields[i].Value, true
	}
	return Value{}, false
}

// Set replaces or adds a field.
func (r *Record) Set(name string, v Value) {
	if !r.Parsed {
		r.Add(ValueField, TextOrBytes(r.Value))
	}
	if i := r.index(name); i >= 0 {
		r.Fields[i].Value = v
	} else {
		r.Add(name, v)
	}
}

// Add adds a field that the record does not have yet. It is for parsers, whose fields stand for the bytes.
func (r *Record) Add(name string, v Value) {
	r.Parsed = true
	r.Fields = append(r.Fields, Field{name, v})
}

// Remove takes a field out, if the record has it.
func (r *Record) Remove(name string) {
	if i := r.index(name); i >= 0 {
		r.Fields = slices.Delete(r.Fields, i, i+1)
	}
}

// Replace makes the record plain bytes again.
func (r *Record) Replace(value []byte) {
	r.Value, r.Parsed, r.Fields = value, false, r.Fields[:0]
}

// AddHeader adds a Kafka header.
func (r *Record) AddHeader(name string, value []byte) {
	r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: value})
}

func (r *Record) index(name string) int {
	for i := range r.Fields {
		if r.Fields[i].Name == name {
			return i
		}
	}
	return -1
}
