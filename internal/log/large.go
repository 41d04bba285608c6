package log

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/files"
)

const (
	// LargeFrameBytes is the size past which a frame waits in a lane of its own and
	// goes to a file of its own, so that small ones keep flowing.
	LargeFrameBytes = 8 << 20
	// maxSpooledBytes bounds the disk that batches too large for memory take on their way in, and again on their way out.
	maxSpooledBytes = 4 << 30
	spoolPatience   = 20 * time.Second
)

// writeAlone stores a large append's batches, before it joins the queue for its commit.
func (l *Log) writeAlone(a *Append) (err error) {
	a.file, err = l.config.Files.Write(context.Background(), files.Segment, func(to io.Writer) error {
		var position int64
		for _, w := range a.writes {
			w.position, position = position, position+int64(len(w.Batch))
			if err := batch.WriteInPieces(to, w.Batch); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStorage, err)
	}
	return nil
}

// alone reports whether writeAlone has stored the append.
func (a *Append) alone() bool { return a.file.Size > 0 }

// spoolFor returns room on disk for a read that is too large for memory, and adds it to a loan.
func (l *Log) spoolFor(ctx context.Context, to *loan, bytes int) (*buffer.Buffer, error) {
	ctx, cancel := context.WithTimeout(ctx, spoolPatience)
	defer cancel()
	grant, err := l.memory.spooledReads.Wait(ctx, bytes)
	if err != nil {
		return nil, fmt.Errorf("wait for other readers of large batches: %w", err)
	}
	to.grants = append(to.grants, grant)
	return buffer.Spool(bytes)
}

// piecewise reads from a source through a small buffer, since direct I/O into a spool is not safe everywhere.
type piecewise struct {
	source
	pool *buffer.Pool
}

func (s piecewise) ReadAt(ctx context.Context, name string, p []byte, position int64) (read int, err error) {
	piece := s.pool.Take(batch.PieceBytes)
	defer piece.Release()
	for read < len(p) && err == nil {
		var n int
		n, err = s.source.ReadAt(ctx, name, piece.Bytes[:min(len(piece.Bytes), len(p)-read)], position+int64(read))
		read += copy(p[read:], piece.Bytes[:n])
	}
	return read, err
}
