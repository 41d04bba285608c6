package record

import (
	"net/netip"
	"slices"
	"time"
)

const (
	minArenaBytes  = 4 << 10
	keptArenaBytes = 4 << 20 // a larger one is left to the garbage collector

	// overheadBytes is about what a record takes besides its data.
	overheadBytes = 512
)

// Batch is a run of records, and the memory that their bytes are in.
type Batch struct {
	Records []Record
	Last    bool // nothing follows, so a stage gives up what it has held back

	routes    []Route
	arena     []byte
	usedBytes int
}

// Append adds an empty record. The pointer is good until the next Append.
func (b *Batch) Append() *Record {
	b.Records = slices.Grow(b.Records, 1)[:len(b.Records)+1]
	r := &b.Records[len(b.Records)-1]
	*r = Record{Headers: r.Headers[:0], Fields: r.Fields[:0]}
	return r
}

// AppendCopy adds a copy of a record as a source gives it.
func (b *Batch) AppendCopy(from *Record) *Record {
	r := b.Append()
	r.Key, r.Value = b.Copy(from.Key), b.Copy(from.Value)
	r.Original, r.Time, r.Capture, r.Err, r.FailedIn = r.Value, from.Time, from.Capture, from.Err, from.FailedIn
	for _, h := range from.Headers {
		r.AddHeader(h.Key, b.Copy(h.Value))
	}
	return r
}

// Route sends one of the batch's records to some topics, instead of wherever it was going.
func (b *Batch) Route(r *Record, routes ...Route) {
	b.routes = append(b.routes, routes...)
	r.Routes = b.routes[len(b.routes)-len(routes):]
}

// Spare returns an empty slice with room for at least n bytes. Append to it,
// and pass the result to Keep before the batch's memory is used for anything else.
func (b *Batch) Spare(n int) []byte {
	if b.arena == nil || cap(b.arena)-len(b.arena) < n {
		b.arena = make([]byte, 0, max(n, minArenaBytes, min(2*cap(b.arena), keptArenaBytes)))
	}
	return b.arena[len(b.arena):]
}

// Keep makes what was appended to Spare's result last until Reset.
func (b *Batch) Keep(data []byte) []byte {
	b.usedBytes += len(data)
	if spare := b.arena[len(b.arena):cap(b.arena)]; len(data) > 0 && len(spare) > 0 && &data[0] == &spare[0] {
		b.arena = b.arena[:len(b.arena)+len(data)]
	}
	return data[:len(data):len(data)]
}

// Copy returns a copy of data that lasts until Reset. Nil, which Kafka tells from empty, stays nil.
func (b *Batch) Copy(data []byte) []byte {
	if data == nil {
		return nil
	}
	return b.Keep(append(b.Spare(len(data)), data...))
}

// String returns s as a text value.
func (b *Batch) String(s string) Value { return Text(b.Keep(append(b.Spare(len(s)), s...))) }

// Time returns t as RFC 3339 text in UTC, which a table reads as a time.
func (b *Batch) Time(t time.Time) Value {
	return Text(b.Keep(t.UTC().AppendFormat(b.Spare(len(time.RFC3339Nano)), time.RFC3339Nano)))
}

// Address returns an IP address as text.
func (b *Batch) Address(a netip.Addr) Value {
	const longest = len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")
	return Text(b.Keep(a.AppendTo(b.Spare(longest))))
}

// Spelling returns the bytes of text and bytes, and the JSON of anything else.
func (b *Batch) Spelling(v Value) []byte {
	switch v.kind {
	case KindText, KindBytes, KindJSON:
		return v.data
	default:
		return b.Keep(v.AppendJSON(b.Spare(32)))
	}
}

// Encoded returns a record's value as it would be sent.
func (b *Batch) Encoded(r *Record) []byte {
	if !r.Parsed {
		return r.Value
	}
	size := 2
	for i := range r.Fields {
		size += len(r.Fields[i].Name) + len(r.Fields[i].Value.data)*4/3 + 32
	}
	return b.Keep(AppendObject(b.Spare(size), r.Fields))
}

// Bytes is about how much memory the batch's records take.
func (b *Batch) Bytes() int { return b.usedBytes + overheadBytes*len(b.Records) }

// Reset empties the batch for another use.
func (b *Batch) Reset() {
	*b = Batch{Records: b.Records[:0], routes: b.routes[:0], arena: b.arena[:0]}
	if cap(b.arena) > keptArenaBytes {
		*b = Batch{}
	}
}
