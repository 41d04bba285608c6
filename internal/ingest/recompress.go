package ingest

import (
	"fmt"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
)

// maxRebuiltBytes bounds what one frame's batches may grow to, outside the memory budget, before the rest must be sent again.
const maxRebuiltBytes = 32 << 20

var errTooMuchRebuilt = fmt.Errorf("%w: the request has too much to recompress at once", log.ErrStorage)

// storedCodecs are the values of compression.type other than "producer".
var storedCodecs = map[string]batch.Codec{
	"uncompressed": batch.None, "gzip": batch.Gzip, "snappy": batch.Snappy, "lz4": batch.LZ4, "zstd": batch.Zstd,
}

// recompress puts a batch in its topic's codec, if the topic has one. rebuilt counts the frame's new bytes.
func (s *Stream) recompress(frame *log.Frame, w *log.Write, rebuilt *int) (err error) {
	settings := &w.Topic.Settings
	codec, forced := storedCodecs[settings.Compression]
	if !forced || codec == w.Batch.Codec() || w.Exact {
		return nil
	}
	if *rebuilt > maxRebuiltBytes {
		s.Postpone(w, errTooMuchRebuilt)
		return errTooMuchRebuilt
	}
	into := frame.Extra()
	if w.Batch, err = w.Batch.Rebuild(into, codec, min(settings.MaxMessageBytes, batch.MaxBytes), nil); err != nil {
		into.Release()
	}
	*rebuilt += cap(into.Bytes)
	return err
}
