package table

import (
	"context"
	"iter"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// tail is the part of a topic's log that its table has not written out, with
// a span for each partition.
type tail []span

type span struct{ from, to position }

func (s span) rows() int64  { return int64(s.to.Offset - s.from.Offset) }
func (s span) bytes() int64 { return s.to.Appended - s.from.Appended }

// at returns the position of an offset in the span, as if its records were all one size.
func (s span) at(offset log.Offset) position {
	if offset >= s.to.Offset {
		return s.to
	}
	share := float64(offset-s.from.Offset) / float64(s.rows())
	return position{offset, s.from.Appended + int64(share*float64(s.bytes()))}
}

// past returns the offset about that many bytes into the span, and at least one record.
func (s span) past(bytes int64) log.Offset {
	if bytes >= s.bytes() {
		return s.to.Offset
	}
	rows := float64(s.rows()) * float64(bytes) / float64(s.bytes())
	return min(s.from.Offset+max(log.Offset(rows), 1), s.to.Offset)
}

// readTail returns a table's state and tail. r must be a snapshot.
func readTail(ctx context.Context, r catalog.Reader, name string) (state, tail, error) {
	s, err := readState(ctx, r, name)
	if err != nil {
		return s, nil, err
	}
	t, err := s.tail(ctx, r)
	return s, t, err
}

func (s state) tail(ctx context.Context, r catalog.Reader) (tail, error) {
	source, err := topic.Read(ctx, r, s.Topic)
	if err != nil {
		return nil, err
	}
	bounds, err := log.ReadBounds(ctx, r, source)
	if err != nil {
		return nil, err
	}
	t := make(tail, len(bounds))
	for partition, b := range bounds {
		t[partition].to = position{b.End, b.Appended}
		if partition < len(s.Written) {
			t[partition].from = s.Written[partition]
		}
	}
	return t, nil
}

func (t tail) size() (rows, bytes int64) {
	for _, s := range t {
		rows, bytes = rows+s.rows(), bytes+s.bytes()
	}
	return rows, bytes
}

func (t tail) ends() offsets {
	ends := make(offsets, len(t))
	for partition, s := range t {
		ends[partition] = s.to.Offset
	}
	return ends
}

// oldest returns where about that many stored bytes of the tail end, if each
// partition gives the same share of its own.
func (t tail) oldest(bytes int64) offsets {
	_, all := t.size()
	share := min(1, float64(bytes)/float64(max(all, 1)))
	ends := make(offsets, len(t))
	for partition, s := range t {
		ends[partition] = s.past(int64(share * float64(s.bytes())))
	}
	return ends
}

// after returns what is left of the tail from the given offsets on.
func (t tail) after(start offsets) tail {
	rest := make(tail, len(t))
	for partition, s := range t {
		rest[partition] = span{s.at(max(s.from.Offset, start.at(partition))), s.to}
	}
	return rest
}

// front returns the first ranges of the tail: about that many stored bytes, and none past target.
func (t tail) front(bytes int64, target offsets) (ranges []log.Range) {
	for partition, s := range t {
		if to := min(s.past(bytes), target.at(partition)); to > s.from.Offset && bytes > 0 {
			ranges = append(ranges, log.Range{Partition: int32(partition), From: s.from.Offset, To: to})
			bytes -= span{s.from, s.at(to)}.bytes()
		}
	}
	return ranges
}

// split returns the whole tail in ranges of up to about that many stored bytes.
func (t tail) split(bytes int64) (ranges []log.Range) {
	for partition, s := range t {
		for s.rows() > 0 {
			to := s.past(bytes)
			ranges = append(ranges, log.Range{Partition: int32(partition), From: s.from.Offset, To: to})
			s.from = s.at(to)
		}
	}
	return ranges
}

// Messages yields the records of slices, each valid until the next.
func Messages(ctx context.Context, slices []*log.Slice) iter.Seq2[*column.Message, error] {
	return func(yield func(*column.Message, error) bool) {
		var m column.Message
		for _, slice := range slices {
			m.Partition = slice.Partition.Index
			for record, err := range slice.Records(ctx) {
				if err != nil {
					yield(nil, err)
					return
				}
				m.Offset, m.TimestampMs, m.Key, m.Value = int64(record.Offset), record.Timestamp, record.Key, record.Value
				m.Headers = record.Headers
				if !yield(&m, nil) {
					return
				}
			}
		}
	}
}
