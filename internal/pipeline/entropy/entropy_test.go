package entropy

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func noise(source *rand.ChaCha8, n int) []byte {
	data := make([]byte, n)
	check.Must(source.Read(data))
	return data
}

// textbook is the definition, with nothing done for speed.
func textbook(data []byte) (bits float64) {
	var counts [256]int
	for _, c := range data {
		counts[c]++
	}
	for _, count := range counts {
		if p := float64(count) / float64(len(data)); count > 0 {
			bits -= p * math.Log2(p)
		}
	}
	return bits
}

func TestShannonAgreesWithItsDefinition(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	for _, n := range []int{0, 1, 2, 7, 8, 9, 15, 16, 17, 63, 100, 255, 1400, tabled - 1, tabled, tabled + 1, 65535, 65536, 300_001} {
		for _, data := range [][]byte{noise(source, n), make([]byte, n), bytes.Repeat([]byte("aab"), n)[:n]} {
			if got, want := Shannon(data), textbook(data); math.Abs(got-want) > 5e-6 {
				t.Errorf("%d bytes: got %v, want %v", n, got, want)
			}
			if got, want := weigh(data), weighPortably(data); math.Abs(got-want) > 1e-6*want {
				t.Errorf("%d bytes: the sum is %v, and %v by the portable code", n, got, want)
			}
		}
	}
}

func TestShortRandomDataLooksRandom(t *testing.T) {
	const trials = 400
	source := rand.NewChaCha8([32]byte{})
	for _, n := range []int{MinBytes, 32, 64, 256, 1400, tabled + 1} {
		sum, random := 0.0, 0
		for range trials {
			data := noise(source, n)
			bits := Shannon(data)
			if sum += bits; LooksRandom(data, bits, 0.9) {
				random++
			}
		}
		if mean := sum / trials; math.Abs(mean-expected(n)) > 0.02 || random < trials*99/100 {
			t.Errorf("%d bytes: the mean is %.3f against %.3f, and %d of %d look random", n, mean, expected(n), random, trials)
		}
	}
}

func TestTextAndStructureDoNotLookRandom(t *testing.T) {
	for _, text := range []string{
		"", "\x8f\x01\xe3", "the quick brown fox jumps", "abcdefghijklmnopqrstuvwxyz", "blåbærsyltetøy på brød",
		"\x00\x29\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x03www\x07example\x03com\x00\x00\x01\x00\x01",
	} {
		check.Equal(t, text, LooksRandom([]byte(text), Shannon([]byte(text)), 0.9), false)
	}
}

var sink float64

func BenchmarkShannon(b *testing.B) {
	for _, n := range []int{256, 1400, 16 << 10} {
		// Many payloads, so that no predictor learns one by heart.
		random := noise(rand.NewChaCha8([32]byte{}), 256<<10)
		text := bytes.Repeat([]byte(`{"id":10234,"status":"paid","note":"left at the door"} `), 5000)
		for _, c := range []struct {
			name    string
			data    []byte
			measure func([]byte) float64
		}{{"random", random, Shannon}, {"text", text, Shannon}, {"random/textbook", random, textbook}} {
			b.Run(fmt.Sprintf("%d/%s", n, c.name), func(b *testing.B) {
				b.SetBytes(int64(n))
				for at := 0; b.Loop(); at = (at + n) % (len(c.data) - n) {
					sink = c.measure(c.data[at : at+n])
				}
			})
		}
	}
}
