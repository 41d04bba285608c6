package seal

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/store"
)

// maxReadChunks keeps the log's largest ordinary read to one request.
const maxReadChunks = 2048

// ReadAt fails with codec.ErrDamaged if the range touches a chunk that does not open.
func (s *sealedStore) ReadAt(ctx context.Context, name string, p []byte, position int64) (n int, _ error) {
	index, skip := position/plainChunkBytes, int(position%plainChunkBytes)
	end := chunksFor(position + int64(len(p)))
	b := takeBench(min(end-index, maxReadChunks))
	defer b.release()
	o := &opener{keys: s.keys, name: name}
	for n < len(p) {
		room := b.room[:min(end-index, maxReadChunks)*chunkBytes]
		read, err := s.inner.ReadAt(ctx, name, room, index*chunkBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return n, err
		}
		for chunk := range slices.Chunk(room[:read], chunkBytes) {
			count, err := o.openInto(p[n:], chunk, index, skip)
			if err != nil {
				return n, err
			}
			n, index, skip = n+count, index+1, 0
		}
		if n < len(p) && read < len(room) {
			return n, io.EOF
		}
	}
	return n, nil
}

// openInto fills p from a chunk, less its first skip bytes, and copies only if it wants part of the chunk.
func (o *opener) openInto(p, chunk []byte, index int64, skip int) (int, error) {
	if skip == 0 && len(p) >= plainChunkBytes {
		plain, err := o.open(p[:0], chunk, index)
		return len(plain), err
	}
	plain, err := o.open(inPlace(chunk), chunk, index)
	return copy(p, plain[min(skip, len(plain)):]), err
}

func inPlace(chunk []byte) []byte { return chunk[min(headerBytes, len(chunk)):][:0] }

func (s *sealedStore) Open(ctx context.Context, name string, position int64) (io.ReadCloser, error) {
	return s.stream(ctx, name, position, false)
}

// OpenSegment is Open for a whole segment, with the remains of its failed
// flushes. Chunks that do not open read as zeros, as unwritten blocks do in a
// store that is not sealed, so it is left to the checksums of what lies there to show damage.
func OpenSegment(ctx context.Context, s store.Store, name string, position int64) (io.ReadCloser, error) {
	if d, is := s.(*directory); is {
		return d.stream(ctx, name, position, true)
	}
	return s.Open(ctx, name, position)
}

func (s *sealedStore) stream(ctx context.Context, name string, position int64, withGaps bool) (io.ReadCloser, error) {
	index := position / plainChunkBytes
	from, err := s.inner.Open(ctx, name, index*chunkBytes)
	if err != nil {
		return nil, err
	}
	return &reader{
		chunks: newChunkReader(from), opener: opener{keys: s.keys, name: name},
		index: index, skip: int(position % plainChunkBytes), withGaps: withGaps,
	}, nil
}

type reader struct {
	chunks   *chunkReader
	opener   opener
	withGaps bool

	index  int64 // of the next chunk
	skip   int   // its bytes that come before the position asked for
	plain  []byte
	failed error
}

func (r *reader) Read(p []byte) (n int, _ error) {
	for n < len(p) && r.failed == nil {
		if len(r.plain) == 0 {
			r.failed = r.advance()
		}
		count := copy(p[n:], r.plain)
		n, r.plain = n+count, r.plain[count:]
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.failed
}

func (r *reader) advance() error {
	chunk, err := r.chunks.next()
	if err != nil {
		return err
	}
	plain, err := r.opener.open(inPlace(chunk), chunk, r.index)
	if r.withGaps && errors.Is(err, codec.ErrDamaged) {
		plain = chunk[:plainSize(int64(len(chunk)))]
		clear(plain)
	} else if err != nil {
		return err
	}
	r.plain, r.index, r.skip = plain[min(r.skip, len(plain)):], r.index+1, 0
	return nil
}

func (r *reader) Close() error {
	r.failed = fs.ErrClosed
	return r.chunks.Close()
}

// chunkReader cuts a sealed file into its chunks.
type chunkReader struct {
	from   io.ReadCloser
	bench  *bench
	unread []byte
	ended  error
}

func newChunkReader(from io.ReadCloser) *chunkReader {
	return &chunkReader{from: from, bench: takeBench(streamChunks)}
}

// next returns a chunk that lasts until the next call, or io.EOF.
func (r *chunkReader) next() ([]byte, error) {
	if len(r.unread) == 0 {
		r.refill()
	}
	// Part of a chunk is the file's last one only if the file has truly ended.
	if len(r.unread) == 0 || len(r.unread) < chunkBytes && !errors.Is(r.ended, io.EOF) {
		return nil, r.ended
	}
	chunk := r.unread[:min(chunkBytes, len(r.unread))]
	r.unread = r.unread[len(chunk):]
	return chunk, nil
}

func (r *chunkReader) refill() {
	room, filled := r.bench.room, 0
	for filled < len(room) && r.ended == nil {
		var n int
		n, r.ended = r.from.Read(room[filled:])
		filled += n
	}
	r.unread = room[:filled]
}

func (r *chunkReader) Close() error {
	if r.bench != nil {
		r.bench.release()
		r.bench = nil
	}
	return r.from.Close()
}
