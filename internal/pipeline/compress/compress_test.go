package compress

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/penstock-io/penstock/internal/check"
)

var (
	codecs = []Codec{Gzip, Zstd, LZ4, Snappy}
	text   = bytes.Repeat([]byte("the valve is open; "), 8000)
)

func TestEachCodecIsRecognisedAndUndone(t *testing.T) {
	u := NewUnpacker(len(text))
	for _, codec := range codecs {
		for _, level := range []Level{Fast, Default, Best} {
			p := NewPacker(codec, level)
			for _, data := range [][]byte{text, {}, text[:1]} {
				packed := check.Must(p.Pack(nil, data))
				check.Equal(t, "codec", Detect(packed), codec)
				check.Equal(t, string(codec), string(check.Must(u.Unpack(packed))), string(data))
			}
		}
	}
	packed := check.Must(NewPacker(Gzip, Default).Pack(nil, text))
	check.Same(t, "by the standard library", check.Must(io.ReadAll(check.Must(gzip.NewReader(bytes.NewReader(packed))))), text)
}

func TestOutputIsBounded(t *testing.T) {
	for _, codec := range codecs {
		packed := check.Must(NewPacker(codec, Fast).Pack(nil, text))
		for _, limit := range []int{1, 1000, len(text) - 1} {
			_, err := NewUnpacker(limit).Unpack(packed)
			check.Is(t, err, ErrTooLarge)
		}
	}
}

// A streaming writer does not say how large its content is, and asks for a window of megabytes.
func TestAZstdStreamIsJudgedByItsContent(t *testing.T) {
	var packed bytes.Buffer
	w := check.Must(zstd.NewWriter(&packed))
	check.Must(w.Write(text[:500]))
	check.OK(t, w.Flush())
	check.Must(w.Write(text[500:1000]))
	check.OK(t, w.Close())
	check.Same(t, "content", check.Must(NewUnpacker(1000).Unpack(packed.Bytes())), text[:1000])
	_, err := NewUnpacker(600).Unpack(packed.Bytes())
	check.Is(t, err, ErrTooLarge)
}

func TestDamageNeverPassesForData(t *testing.T) {
	u := NewUnpacker(len(text))
	for _, codec := range codecs {
		want := text[:300]
		packed := check.Must(NewPacker(codec, Default).Pack(nil, want))
		for i := range packed {
			changed := bytes.Clone(packed)
			changed[i] ^= 0x10
			for _, data := range [][]byte{changed, packed[:i]} {
				// Snappy's frames have no end, so its magic number alone is an empty one.
				if got, err := u.Unpack(data); err == nil && !bytes.Equal(got, want) && string(data) != snappyMagic {
					t.Errorf("%s: damage at byte %d of %d, in %d bytes, gave %q", codec, i, len(packed), len(data), got)
				}
			}
		}
		check.Same(t, "afterwards", check.Must(u.Unpack(packed)), want)
	}
}
