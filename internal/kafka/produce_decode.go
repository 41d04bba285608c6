package kafka

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
)

// maxProducedPartitions bounds what a Produce request can make us allocate besides its frame.
const maxProducedPartitions = 100_000

// decodeProduce is written by hand because kmsg would allocate for whatever
// count a large frame claims. The batches stay where they are.
func (c *conn) decodeProduce(p *production, body []byte) error {
	r := fieldReader{kbin.Reader{Src: body}, (&kmsg.ProduceRequest{Version: p.version}).IsFlexible()}
	c.readClientID(&r.Reader, r.flexible)
	if p.version >= 3 {
		r.stringBytes() // the transactional id
	}
	p.acks = r.Int16()
	r.Int32() // the timeout, which is for replication
	for topics := r.length(); topics > 0 && r.Ok(); topics-- {
		t := producedTopic{name: string(r.stringBytes()), partitions: r.length()}
		if len(p.topics)+len(p.writes)+t.partitions > maxProducedPartitions {
			return fmt.Errorf("%w: it names over %d partitions", errMalformed, maxProducedPartitions)
		}
		p.topics, p.writes = append(p.topics, t), slices.Grow(p.writes, min(t.partitions, len(r.Src)))
		for i := 0; i < t.partitions && r.Ok(); i++ {
			p.writes = append(p.writes, log.Write{Partition: r.Int32(), Batch: r.Span(r.length())})
			r.endStruct()
		}
		r.endStruct()
	}
	if r.endStruct(); !r.Ok() {
		return p.undecodable()
	}
	return nil
}

// fieldReader reads the fields whose encoding changed with flexible versions (KIP-482).
type fieldReader struct {
	kbin.Reader
	flexible bool
}

// length begins an array or a field of bytes. A null one is empty.
func (r *fieldReader) length() int {
	if r.flexible {
		return max(0, int(r.Uvarint())-1)
	}
	return max(0, int(r.Int32()))
}

func (r *fieldReader) stringBytes() []byte {
	if r.flexible {
		return r.Span(r.length())
	}
	return r.Span(max(0, int(r.Int16())))
}

func (r *fieldReader) endStruct() {
	if r.flexible {
		kmsg.SkipTags(&r.Reader)
	}
}
