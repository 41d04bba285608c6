// Package compress packs and unpacks single records in the standard framed
// formats, which other tools read and which their first bytes identify.
// Unpacking never writes more than its limit, whatever the data claims.
package compress

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec is a compressed format.
type Codec string

// The codecs.
const (
	Gzip   Codec = "gzip"
	Zstd   Codec = "zstd"
	LZ4    Codec = "lz4"
	Snappy Codec = "snappy"
)

const snappyMagic = "\xff\x06\x00\x00sNaPpY"

// Detect returns the codec whose magic number data begins with, or "".
func Detect(data []byte) Codec {
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b\x08")):
		return Gzip
	case bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		return Zstd
	case bytes.HasPrefix(data, []byte("\x04\x22\x4d\x18")):
		return LZ4
	case bytes.HasPrefix(data, []byte(snappyMagic)):
		return Snappy
	default:
		return ""
	}
}

// Level trades speed for size.
type Level int

// The levels.
const (
	Fast Level = iota
	Default
	Best
)

// Packer compresses for one goroutine.
type Packer struct {
	codec  Codec
	zstd   *zstd.Encoder
	stream interface {
		io.WriteCloser
		Reset(io.Writer)
	}
	out appender
}

// NewPacker returns a packer.
func NewPacker(codec Codec, level Level) *Packer {
	p := &Packer{codec: codec}
	var err error
	switch codec {
	case Zstd:
		speed := []zstd.EncoderLevel{zstd.SpeedFastest, zstd.SpeedDefault, zstd.SpeedBestCompression}[level]
		p.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(speed), zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	case Gzip:
		p.stream, err = gzip.NewWriterLevel(nil, []int{gzip.BestSpeed, gzip.DefaultCompression, gzip.BestCompression}[level])
	case LZ4:
		w := lz4.NewWriter(nil)
		depth := []lz4.CompressionLevel{lz4.Fast, lz4.Fast, lz4.Level9}[level]
		p.stream, err = w, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.CompressionLevelOption(depth))
	case Snappy:
		options := []s2.WriterOption{s2.WriterSnappyCompat(), s2.WriterConcurrency(1)}
		if level == Best {
			options = append(options, s2.WriterBetterCompression())
		}
		p.stream = s2.NewWriter(nil, options...)
	}
	if err != nil {
		panic(err) // the options are constants
	}
	return p
}

// Pack appends the compression of data to dst.
func (p *Packer) Pack(dst, data []byte) ([]byte, error) {
	switch {
	case p.codec == Zstd:
		return p.zstd.EncodeAll(data, dst), nil
	case p.codec == Snappy && len(data) == 0: // the library would write nothing
		return append(dst, snappyMagic...), nil
	}
	p.out = dst
	p.stream.Reset(&p.out)
	if _, err := p.stream.Write(data); err != nil {
		return nil, err
	}
	err := p.stream.Close()
	return p.out, err
}

type appender []byte

func (a *appender) Write(data []byte) (int, error) {
	*a = append(*a, data...)
	return len(data), nil
}
