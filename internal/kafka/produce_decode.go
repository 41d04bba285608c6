package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// maxProducedPartitions bounds what a Produce request can make us allocate besides its frame.
	maxProducedPartitions = 100_000
	maxFieldBytes         = math.MaxInt16

	firstFlexibleProduce     = 9
	firstProduceWithTopicIDs = 13
)

// readProduce returns the frame in which the request's batches lie. It decodes
// by hand because kmsg would allocate for whatever count a large frame claims.
func (c *conn) readProduce(ctx context.Context, p *production) (*log.Frame, error) {
	r := produceReader{conn: c, flexible: p.version >= firstFlexibleProduce, left: p.bodyBytes, streamed: p.bodyBytes > log.LargeFrameBytes}
	if !r.streamed && r.takeFrame(r.left) {
		r.err = c.readFull(r.room, bodyTimeout)
	}
	if r.decode(ctx, p); r.frame == nil {
		r.takeFrame(0)
	}
	if r.streamed {
		r.skip(r.left)
	}
	if r.err == nil {
		return r.frame, nil
	}
	if r.frame != nil {
		r.frame.Release()
	}
	return nil, r.err
}

// produceReader reads a Produce request. Most are read into a frame whole, and
// their batches stay where they are. A large one is streamed, so that a batch
// that is over its topic's limit takes no room.
type produceReader struct {
	conn               *conn
	flexible, streamed bool
	left               int // bytes of the request
	frame              *log.Frame
	room               []byte // the rest of the frame
	field              []byte
	err                error
}

func (r *produceReader) decode(ctx context.Context, p *production) {
	c := r.conn
	c.identify(r.span(max(0, int(r.int16()))))
	if r.endStruct(); p.version >= 3 {
		p.transactionalID = string(r.stringBytes())
	}
	p.acks = r.int16()
	r.int32() // the timeout, which is for replication
	for topics := r.length(); topics > 0 && r.err == nil; topics-- {
		var t producedTopic
		var found lookup
		if p.version >= firstProduceWithTopicIDs {
			t.id = topic.ID(r.fixed(len(t.id)))
			found = c.server.lookUpID(ctx, t.id)
		} else {
			t.name = string(r.stringBytes())
			found = c.server.lookUp(ctx, t.name)
		}
		if t.partitions = r.length(); len(p.topics)+len(p.writes)+t.partitions > maxProducedPartitions {
			r.fail("it names over %d partitions", maxProducedPartitions)
			return
		}
		p.topics, p.writes = append(p.topics, t), slices.Grow(p.writes, min(t.partitions, r.left))
		for i := 0; i < t.partitions && r.err == nil; i++ {
			w := log.Write{Partition: r.int32()}
			w.Topic, w.Err = found.with(ctx, w.Partition)
			r.batch(&w)
			p.writes = append(p.writes, w)
			r.endStruct()
		}
		r.endStruct()
	}
	r.endStruct()
}

func (r *produceReader) batch(w *log.Write) {
	n := r.length()
	if !r.streamed {
		w.Batch = r.span(n)
		return
	}
	if w.Err == nil && n > w.Topic.Settings.MaxMessageBytes {
		w.Err = batch.TooLarge(n, w.Topic.Settings.MaxMessageBytes)
	}
	if w.Err != nil {
		r.skip(n)
	} else if left := r.left; r.claim(n) && (r.frame != nil || r.takeFrame(left)) {
		w.Batch, r.room = r.room[:n:n], r.room[n:]
		r.err = r.conn.readFull(w.Batch, bodyTimeout)
	}
}

func (r *produceReader) takeFrame(bytes int) bool {
	if r.err == nil {
		if r.frame, r.err = r.conn.server.Log.NewFrame(r.conn.ending, bytes); r.err == nil {
			r.room = r.frame.Bytes()
		}
	}
	return r.err == nil
}

func (r *produceReader) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf("%w: Produce: %s", errMalformed, fmt.Sprintf(format, args...)))
}

// claim accounts for the request's next bytes, if it has that many.
func (r *produceReader) claim(n int) bool {
	if r.err == nil && n > r.left {
		r.fail("it ends %d bytes short of a field", n-r.left)
	}
	r.left -= min(n, r.left)
	return r.err == nil
}

// span returns the next bytes, or nil after a failure. Those of a streamed request last until the next call.
func (r *produceReader) span(n int) (data []byte) {
	switch {
	case !r.claim(n):
	case !r.streamed:
		data, r.room = r.room[:n:n], r.room[n:]
	case n > maxFieldBytes:
		r.fail("it has a field of %d bytes", n)
	default:
		r.field = slices.Grow(r.field[:0], n)[:n]
		data, r.err = r.field, r.conn.readFull(r.field, bodyTimeout)
	}
	return data
}

func (r *produceReader) skip(n int) {
	for ; n > 0 && r.err == nil; n -= maxFieldBytes {
		r.span(min(n, maxFieldBytes))
	}
}

// fixed is span with zeroes after a failure.
func (r *produceReader) fixed(n int) []byte {
	if data := r.span(n); r.err == nil {
		return data
	}
	return make([]byte, n)
}

func (r *produceReader) int16() int16 { return int16(binary.BigEndian.Uint16(r.fixed(2))) }
func (r *produceReader) int32() int32 { return int32(binary.BigEndian.Uint32(r.fixed(4))) }

func (r *produceReader) uvarint() (n int) {
	for shift := 0; shift < 7*binary.MaxVarintLen32; shift += 7 {
		b := r.fixed(1)[0]
		if n |= int(b&0x7f) << shift; b < 0x80 {
			return n
		}
	}
	r.fail("it has a number that does not end")
	return 0
}

// length begins an array or a field of bytes. A null one is empty.
func (r *produceReader) length() int {
	if r.flexible {
		return max(0, r.uvarint()-1)
	}
	return max(0, int(r.int32()))
}

func (r *produceReader) stringBytes() []byte {
	if r.flexible {
		return r.span(r.length())
	}
	return r.span(max(0, int(r.int16())))
}

// endStruct passes over the tagged fields of a flexible version (KIP-482).
func (r *produceReader) endStruct() {
	if !r.flexible {
		return
	}
	for tags := r.uvarint(); tags > 0 && r.err == nil; tags-- {
		r.uvarint()
		r.skip(r.uvarint())
	}
}
