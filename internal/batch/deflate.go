package batch

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// snappyBlockBytes is what the Java client puts in a block.
const snappyBlockBytes = 32 << 10

// deflater keeps one encoder of each kind, since they are dear to make.
type deflater struct {
	gzip   *gzip.Writer
	snappy snappyWriter
	lz4    *lz4.Writer
	zstd   *zstd.Encoder
}

var deflaters = sync.Pool{New: func() any { return new(deflater) }}

// open returns what compresses into a writer, in the forms that Kafka's own clients write.
func (f *deflater) open(codec Codec, to io.Writer) (_ io.WriteCloser, err error) {
	switch codec {
	case Gzip:
		if f.gzip == nil {
			f.gzip = gzip.NewWriter(nil)
		}
		f.gzip.Reset(to)
		return f.gzip, nil
	case Snappy:
		return &f.snappy, f.snappy.reset(to)
	case LZ4:
		if f.lz4 == nil {
			f.lz4 = lz4.NewWriter(nil)
		}
		f.lz4.Reset(to)
		return f.lz4, f.lz4.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false))
	case Zstd:
		if f.zstd == nil {
			if f.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)); err != nil {
				return nil, err
			}
		}
		f.zstd.Reset(to)
		return f.zstd, nil
	default:
		return uncompressed{to}, nil
	}
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

type snappyWriter struct {
	to             io.Writer
	block, encoded []byte
}

func (s *snappyWriter) reset(to io.Writer) error {
	s.to, s.block = to, s.block[:0]
	_, err := io.WriteString(to, framedSnappyMagic+"\x00\x00\x00\x01\x00\x00\x00\x01")
	return err
}

func (s *snappyWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), snappyBlockBytes-len(s.block))
		if s.block, rest = append(s.block, rest[:n]...), rest[n:]; len(s.block) == snappyBlockBytes {
			if err := s.Close(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Close writes the block that has been begun.
func (s *snappyWriter) Close() error {
	if len(s.block) == 0 {
		return nil
	}
	s.encoded, s.block = snappy.Encode(s.encoded[:cap(s.encoded)], s.block), s.block[:0]
	_, err := s.to.Write(be.AppendUint32(nil, uint32(len(s.encoded))))
	if err == nil {
		_, err = s.to.Write(s.encoded)
	}
	return err
}
