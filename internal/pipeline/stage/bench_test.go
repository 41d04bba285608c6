package stage

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/penstock-io/penstock/internal/check"
)

// race times a stage and a baseline by turns, on one core, so that noise falls on
// both alike. Each returns the bytes of plain data that it took, and the median speeds are reported.
func race(b *testing.B, prepare func(), stage, baseline func() int) {
	speedOf := func(work func() int) float64 {
		started := time.Now()
		return float64(work()) / 1e6 / time.Since(started).Seconds()
	}
	var ours, theirs []float64
	for b.Loop() {
		prepare()
		ours, theirs = append(ours, speedOf(stage)), append(theirs, speedOf(baseline))
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	middle := len(ours) / 2
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours[middle], "MB/s")
	b.ReportMetric(theirs[middle], "baseline-MB/s")
	b.ReportMetric(ours[middle]/theirs[middle], "times")
}

// compare races on one batch.
func compare(b *testing.B, r *rig, values [][]byte, plainBytes int, baseline func([]byte)) {
	race(b, func() { r.fill(values) }, func() int {
		if err := r.work()[0].Err; err != nil {
			b.Fatal(err)
		}
		return plainBytes
	}, func() int {
		for _, value := range values {
			baseline(value)
		}
		return plainBytes
	})
}

// BenchmarkRoute has as its baseline a loop over Go's regexp, which is so slow that it gets a few of the records at each turn.
func BenchmarkRoute(b *testing.B) {
	b.Run("other words", func(b *testing.B) { raceRouting(b, otherWords) })
	b.Run("the rules' words", func(b *testing.B) { raceRouting(b, words) })
}

func raceRouting(b *testing.B, vocabulary []string) {
	r, firstMatch := routingRig(b)
	batches := slices.Collect(slices.Chunk(requests(32*usualBatchRecords, vocabulary), usualBatchRecords))
	var turn int
	race(b, func() { turn = (turn + 1) % len(batches) }, func() (size int) {
		for _, batch := range batches {
			for _, out := range r.run(batch...) {
				size += len(out.Value)
			}
		}
		return size
	}, func() (size int) {
		for _, value := range batches[turn][:16] {
			firstMatch(value)
			size += len(value)
		}
		return size
	})
}

// payloads returns a batch of 1,400-byte records of text.
func payloads() (values [][]byte, size int) {
	const count, each = 128, 1400
	return slices.Collect(slices.Chunk(bytes.Join(requests(4*count, words), nil)[:count*each], each)), count * each
}

func transformed(b *testing.B, stages string, values [][]byte) (out [][]byte) {
	for _, r := range newRig(b, stages).run(values...) {
		out = append(out, r.Value)
	}
	return out
}

// BenchmarkCiphers has as its baseline the bare cipher, with one nonce and one buffer.
func BenchmarkCiphers(b *testing.B) {
	values, size := payloads()
	secret, nonce, buffer := testKeys[1].Secret, make([]byte, 12), make([]byte, 0, 2048)
	for _, c := range []struct {
		name string
		bare cipher.AEAD
	}{
		{"aes-gcm", check.Must(cipher.NewGCM(check.Must(aes.NewCipher(secret))))},
		{"chacha20-poly1305", check.Must(chacha20poly1305.New(secret))},
	} {
		encrypt := "- encrypt: {key: new, cipher: " + c.name + "}"
		b.Run(c.name+"/encrypt", func(b *testing.B) {
			compare(b, newRig(b, encrypt), values, size, func(data []byte) { c.bare.Seal(buffer, nonce, data, nil) })
		})
		b.Run(c.name+"/decrypt", func(b *testing.B) {
			sealed := c.bare.Seal(nil, nonce, values[0], nil)
			compare(b, newRig(b, "- decrypt"), transformed(b, encrypt, values), size, func([]byte) { check.Must(c.bare.Open(buffer, nonce, sealed, nil)) })
		})
	}
}

type resettableWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

// BenchmarkCodecs has as its baseline the bare library, writing the same format with one buffer.
func BenchmarkCodecs(b *testing.B) {
	values, size := payloads()
	var out bytes.Buffer
	var in bytes.Reader
	buffer := make([]byte, 0, 4096)
	write := func(w resettableWriter) func([]byte) {
		return func(data []byte) {
			out.Reset()
			w.Reset(&out)
			check.Must(w.Write(data))
			check.Must(0, w.Close())
		}
	}
	read := func(r io.Reader, reset func(io.Reader)) func([]byte) {
		return func(data []byte) {
			in.Reset(data)
			reset(&in)
			out.Reset()
			check.Must(out.ReadFrom(r))
		}
	}
	encoder, decoder := check.Must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))), check.Must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)))
	lz4Writer := lz4.NewWriter(nil)
	check.OK(b, lz4Writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb)))
	gzipReader, lz4Reader, snappyReader := new(gzip.Reader), lz4.NewReader(nil), s2.NewReader(nil)
	for _, c := range []struct {
		name         string
		pack, unpack func([]byte)
	}{
		{"gzip", write(gzip.NewWriter(nil)), read(gzipReader, func(r io.Reader) { check.Must(0, gzipReader.Reset(r)) })},
		{"zstd", func(data []byte) { encoder.EncodeAll(data, buffer) }, func(data []byte) { check.Must(decoder.DecodeAll(data, buffer)) }},
		{"lz4", write(lz4Writer), read(lz4Reader, lz4Reader.Reset)},
		{"snappy", write(s2.NewWriter(nil, s2.WriterSnappyCompat(), s2.WriterConcurrency(1))), read(snappyReader, snappyReader.Reset)},
	} {
		b.Run(c.name+"/compress", func(b *testing.B) { compare(b, newRig(b, "- compress: "+c.name), values, size, c.pack) })
		b.Run(c.name+"/decompress", func(b *testing.B) {
			compare(b, newRig(b, "- decompress"), transformed(b, "- compress: "+c.name, values), size, c.unpack)
		})
	}
}
