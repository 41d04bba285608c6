package log

import (
	"fmt"
	"math/bits"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
)

// maxExtentBytes bounds an extent of several batches, since an extent is read whole.
const maxExtentBytes = 512 << 10

// summary describes a run of a partition's batches.
type summary struct {
	base, end    Offset
	bytes        int64
	maxTimestamp int64 // in milliseconds, as is appendedAt
	appendedAt   int64 // when the last of them was committed
}

// include extends s over the run that follows it.
func (s *summary) include(next summary) {
	s.end = next.end
	s.bytes += next.bytes
	s.maxTimestamp = max(s.maxTimestamp, next.maxTimestamp)
	s.appendedAt = max(s.appendedAt, next.appendedAt)
}

// encode writes s as its difference from the one before, which keeps it short.
func (s summary) encode(w *codec.Writer, previous summary) {
	w.Int(int64(s.base - previous.end))
	w.Uint(uint64(s.end - s.base))
	w.Uint(uint64(s.bytes))
	w.Int(s.appendedAt - previous.appendedAt)
	w.Int(s.maxTimestamp - s.appendedAt)
}

func decodeSummary(r *codec.Reader, previous summary) (s summary) {
	s.base = previous.end + Offset(r.Int())
	s.end = s.base + Offset(r.Uint())
	s.bytes = int64(r.Uint())
	s.appendedAt = previous.appendedAt + r.Int()
	s.maxTimestamp = s.appendedAt + r.Int()
	return s
}

// location is a place in a file.
type location struct {
	file     files.ID
	position int64
}

func (at location) plus(bytes int64) location { return location{at.file, at.position + bytes} }

func (at location) encode(w *codec.Writer, previous location) {
	encodeFile(w, at.file, previous.file)
	w.Int(at.position - previous.position)
}

func decodeLocation(r *codec.Reader, previous location) location {
	return location{decodeFile(r, previous.file), previous.position + r.Int()}
}

func encodeFile(w *codec.Writer, id, previous files.ID) {
	w.Int(int64(id.Writer) - int64(previous.Writer))
	w.Int(int64(id.Serial - previous.Serial))
}

func decodeFile(r *codec.Reader, previous files.ID) files.ID {
	return files.ID{Writer: previous.Writer + files.WriterID(r.Int()), Serial: previous.Serial + uint64(r.Int())}
}

// extent is batches of one partition that lie side by side in a segment.
type extent struct {
	summary
	location
	// check mixes the batches' own checksums, so that sound batches from
	// somewhere else cannot pass for them.
	check uint32
}

func mixChecksum(check uint32, b batch.Batch) uint32 {
	return bits.RotateLeft32(check, 5) ^ b.Checksum()
}

// takes reports whether a batch stored at a location can join the extent.
func (e extent) takes(b batch.Batch, at location) bool {
	return e.plus(e.bytes) == at && e.bytes+int64(len(b)) <= maxExtentBytes
}

// appendBatch adds a batch, stored at a location, to the last extent or as a new one.
func appendBatch(extents []extent, b batch.Batch, base Offset, at location, nowMs int64) []extent {
	added := summary{base, base + Offset(b.Span()), int64(len(b)), b.MaxTimestamp(), nowMs}
	if b.Control() {
		added.maxTimestamp = batch.NoTimestamp // no search by time can end on a marker
	}
	if n := len(extents); n > 0 && extents[n-1].takes(b, at) {
		extents[n-1].include(added)
	} else {
		extents = append(extents, extent{summary: added, location: at})
	}
	last := &extents[len(extents)-1]
	last.check = mixChecksum(last.check, b)
	return extents
}

// restore verifies the extent's stored bytes and gives the batches their offsets.
func (e extent) restore(data []byte) error {
	next, check := e.base, uint32(0)
	for len(data) > 0 {
		b, rest, err := batch.Cut(data)
		if err == nil {
			err = b.Verify()
		}
		if err != nil {
			return e.damaged(err.Error())
		}
		b.Place(next)
		next, check, data = b.EndOffset(), mixChecksum(check, b), rest
	}
	if next != e.end || check != e.check {
		return e.damaged("other batches are in their place")
	}
	return nil
}

func (e extent) damaged(how string) error {
	return fmt.Errorf("%w: %w: offsets %d to %d, at byte %d of %s: %s",
		ErrStorage, codec.ErrDamaged, e.base, e.end-1, e.position, files.Segment.Name(e.file), how)
}

func encodeExtents(w *codec.Writer, extents []extent) {
	w.Count(len(extents))
	previous := new(extent)
	for i := range extents {
		e := &extents[i]
		e.summary.encode(w, previous.summary)
		e.location.encode(w, previous.location)
		w.Fixed32(e.check)
		previous = e
	}
}

func decodeExtents(r *codec.Reader) []extent {
	extents := make([]extent, r.Count())
	var previous extent
	for i := range extents {
		extents[i] = extent{decodeSummary(r, previous.summary), decodeLocation(r, previous.location), r.Fixed32()}
		previous = extents[i]
	}
	return extents
}
