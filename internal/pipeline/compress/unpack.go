package compress

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// The errors of Unpack, besides those for damage.
var (
	ErrNotCompressed = errors.New("it does not begin as gzip, zstd, lz4 or snappy does")
	ErrTooLarge      = errors.New("it decompresses to more than the limit")
)

// Unpacker decompresses for one goroutine.
type Unpacker struct {
	limitBytes int
	in         bytes.Reader
	out        []byte // a byte longer than the limit; the system backs only the pages that get used

	gzip   gzip.Reader
	lz4    *lz4.Reader
	snappy *s2.Reader
	zstd   *zstd.Decoder
}

// NewUnpacker returns an unpacker whose results have up to limitBytes.
func NewUnpacker(limitBytes int) *Unpacker {
	// With no stream to read it starts no goroutines, and needs no Close.
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		panic(err) // the options are constants
	}
	return &Unpacker{limitBytes: limitBytes, zstd: decoder, lz4: lz4.NewReader(nil), snappy: s2.NewReader(nil, s2.ReaderAllocBlock(64<<10))}
}

// Unpack decompresses data of any codec. The result is good until the next call.
func (u *Unpacker) Unpack(data []byte) ([]byte, error) {
	codec := Detect(data)
	if codec == "" {
		return nil, ErrNotCompressed
	}
	if u.out == nil {
		u.out = make([]byte, u.limitBytes+1)
	}
	out, err := u.unpack(codec, data)
	switch {
	case len(out) > u.limitBytes, errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, fmt.Errorf("%w of %d bytes", ErrTooLarge, u.limitBytes)
	case err != nil:
		return nil, fmt.Errorf("its %s data is damaged or cut short: %w", codec, err)
	}
	return out, nil
}

func (u *Unpacker) unpack(codec Codec, data []byte) ([]byte, error) {
	u.in.Reset(data)
	switch codec {
	case Zstd:
		return u.zstd.DecodeAll(data, u.out[:0])
	case LZ4:
		u.lz4.Reset(&u.in)
		return u.readAll(u.lz4)
	case Snappy:
		u.snappy.Reset(&u.in)
		return u.readAll(u.snappy)
	default:
		if err := u.gzip.Reset(&u.in); err != nil {
			return nil, err
		}
		return u.readAll(&u.gzip)
	}
}

func (u *Unpacker) readAll(r io.Reader) ([]byte, error) {
	for filled := 0; filled < len(u.out); {
		n, err := r.Read(u.out[filled:])
		if filled += n; err == io.EOF {
			return u.out[:filled], nil
		} else if err != nil {
			return nil, err
		}
	}
	return u.out, nil
}
