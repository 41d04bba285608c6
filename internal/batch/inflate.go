package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/penstock-io/penstock/internal/buffer"
)

// Codec is a batch's compression.
type Codec int8

// The codecs, with Kafka's numbers.
const (
	None Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

// maxZstdWindowBytes is what zstd's strongest level uses.
const maxZstdWindowBytes = 128 << 20

// inflater keeps one decoder of each kind, since they are dear to make.
type inflater struct {
	compressed bytes.Reader
	gzip       gzip.Reader
	snappy     snappyReader
	lz4        *lz4.Reader
	zstd       *zstd.Decoder
}

func (f *inflater) open(codec Codec, compressed []byte, maxBlockBytes int) (io.Reader, error) {
	f.compressed.Reset(compressed)
	f.snappy.maxBlockBytes = maxBlockBytes
	source, err := f.decoder(codec, compressed)
	if err != nil {
		return nil, fmt.Errorf("%w: its records do not decompress: %w", ErrInvalid, err)
	}
	return source, nil
}

func (f *inflater) decoder(codec Codec, compressed []byte) (_ io.Reader, err error) {
	switch codec {
	case Gzip:
		return &f.gzip, f.gzip.Reset(&f.compressed)
	case Snappy:
		f.snappy.reset(compressed)
		return &f.snappy, nil
	case LZ4:
		if !independentLZ4(compressed) {
			return nil, errors.New("they are not an LZ4 frame of independent blocks")
		}
		if f.lz4 == nil {
			f.lz4 = lz4.NewReader(nil)
		}
		f.lz4.Reset(&f.compressed)
		return f.lz4, nil
	case Zstd:
		if f.zstd == nil {
			// With a concurrency of 1 the decoder has no goroutines to stop.
			f.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
			if err != nil {
				return nil, err
			}
		}
		return f.zstd, f.zstd.Reset(&f.compressed)
	default:
		return nil, fmt.Errorf("there is no codec %d", codec)
	}
}

// independentLZ4 reports whether data starts the one kind of frame that the
// Java consumer reads. The decoder takes others too.
func independentLZ4(data []byte) bool {
	const magic, independentBit = "\x04\x22\x4d\x18", 0x20
	return len(data) > len(magic) && string(data[:len(magic)]) == magic && data[len(magic)]&independentBit != 0
}

func (f *inflater) close() {
	f.compressed.Reset(nil)
	f.snappy.reset(nil)
	if cap(f.snappy.block.Bytes) > maxKeptBytes {
		f.snappy.block.Release()
	}
}

// Java clients frame snappy as this magic, two version numbers, and blocks
// that each follow their length. Other clients send one bare block.
const (
	framedSnappyMagic       = "\x82SNAPPY\x00"
	framedSnappyHeaderBytes = 16

	maxSnappyRatio = 32 // no valid block comes near it
)

type snappyReader struct {
	compressed    []byte
	framed        bool
	maxBlockBytes int
	block         buffer.Growing
	unread        []byte
}

func (s *snappyReader) reset(compressed []byte) {
	s.compressed, s.unread = compressed, nil
	s.framed = len(compressed) >= framedSnappyHeaderBytes && bytes.HasPrefix(compressed, []byte(framedSnappyMagic))
	if s.framed {
		s.compressed = compressed[framedSnappyHeaderBytes:]
	}
}

func (s *snappyReader) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if len(s.compressed) == 0 {
			return 0, io.EOF
		}
		if err := s.nextBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *snappyReader) nextBlock() error {
	block := s.compressed
	s.compressed = nil
	if s.framed {
		if len(block) < 4 || int64(be.Uint32(block)) > int64(len(block)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + int(be.Uint32(block))
		block, s.compressed = block[4:end], block[end:]
	}
	size, err := snappy.DecodedLen(block)
	switch {
	case err != nil || size > maxSnappyRatio*len(block):
		return snappy.ErrCorrupt
	case size > s.maxBlockBytes:
		return fmt.Errorf("%w: a snappy block inflates to %d bytes, over the limit of %d", ErrTooLarge, size, s.maxBlockBytes)
	}
	if err := s.block.Grow(size); err != nil {
		return err
	}
	// The lenient decoder also takes extensions that consumers could not read.
	s.unread, err = snappy.DecodeStrict(s.block.Bytes[:size], block)
	return err
}
