package stage

import (
	"fmt"
	"maps"
	"slices"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// maxStreams keys may have samples waiting. One more ends the stream that has been silent longest.
const maxStreams = 1024

// A framing cuts the samples of each key into frames.
type framing struct {
	sampleBytes, frameBytes, hopBytes int
	skipBytes                         int  // of each record's own header
	carries                           bool // a frame may span records
}

type framer struct {
	framing
	streams map[string]*stream
	clock   int64
	inputs  []record.Record
}

type stream struct {
	key       []byte
	waiting   []byte
	sentBytes int // of waiting, which an overlapping frame has already covered
	frames    int64
	heard     int64 // by the framer's clock
}

func (f framing) newWork() engine.Work {
	return (&framer{framing: f, streams: map[string]*stream{}}).work
}

// work replaces a batch's records with the frames that they complete.
func (f *framer) work(b *record.Batch) {
	// The two lists trade places, so that no record's fields are shared with another's.
	f.inputs, b.Records = b.Records, f.inputs[:0]
	for i := range f.inputs {
		in := &f.inputs[i]
		if in.Live() {
			in.Err = f.take(b, in)
		}
		if !in.Live() {
			out := b.Append()
			*out, *in = *in, *out
		}
	}
	if b.Last {
		for _, key := range slices.Sorted(maps.Keys(f.streams)) {
			f.end(b, key, "the input ended")
		}
	}
}

func (f *framer) take(b *record.Batch, in *record.Record) error {
	if len(in.Value) < f.skipBytes || (len(in.Value)-f.skipBytes)%f.sampleBytes != 0 {
		return fmt.Errorf("its %d bytes are not %d to skip and then whole samples of %d", len(in.Value), f.skipBytes, f.sampleBytes)
	}
	s := f.streamOf(b, in.Key)
	s.waiting = append(s.waiting, in.Value[f.skipBytes:]...)
	rest := s.waiting
	for ; len(rest) >= f.frameBytes; rest = rest[f.hopBytes:] {
		out := b.Append()
		out.Key, out.Time, out.Value = in.Key, in.Time, b.Copy(rest[:f.frameBytes])
		out.Original, out.Headers = out.Value, append(out.Headers, in.Headers...)
		out.Add("frame", record.Int(s.frames))
		s.frames, s.sentBytes = s.frames+1, f.frameBytes-f.hopBytes
	}
	if s.waiting = append(s.waiting[:0], rest...); !f.carries {
		f.flush(b, s, "a message of a topic must hold whole frames, and this one ended")
	}
	return nil
}

func (f *framer) streamOf(b *record.Batch, key []byte) *stream {
	s, ok := f.streams[string(key)]
	if !ok {
		if len(f.streams) == maxStreams {
			quietest := slices.MinFunc(slices.Collect(maps.Values(f.streams)), func(a, b *stream) int { return int(a.heard - b.heard) })
			f.end(b, string(quietest.key), fmt.Sprintf("there are more than %d senders, and this one fell silent", maxStreams))
		}
		s = &stream{key: slices.Clone(key)}
		f.streams[string(key)] = s
	}
	f.clock++
	s.heard = f.clock
	return s
}

func (f *framer) end(b *record.Batch, key, why string) {
	f.flush(b, f.streams[key], why)
	delete(f.streams, key)
}

// flush makes a dead letter of the samples that are in no frame.
func (f *framer) flush(b *record.Batch, s *stream, why string) {
	if len(s.waiting) > s.sentBytes {
		out := b.Append()
		out.Key, out.Original = s.key, b.Copy(s.waiting[s.sentBytes:])
		out.Err = fmt.Errorf("%s %d samples into a frame of %d", why, len(s.waiting)/f.sampleBytes, f.frameBytes/f.sampleBytes)
	}
	s.waiting, s.sentBytes = s.waiting[:0], 0
}
