// Package entropy measures how random some bytes look. Even truly random bytes
// show less than 8 bits each when they are few, since 64 of them cannot use more
// than 64 values, so it also compares them with random bytes of the same length.
package entropy

import (
	"math"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	// tabled counts have their c·log2(c) worked out beforehand.
	tabled = 4096
	// MinBytes is the least data in which randomness can be told from text or numbers.
	MinBytes = 16
)

var weights = func() (w [tabled]float64) {
	for c := 1; c < tabled; c++ {
		w[c] = float64(c) * math.Log2(float64(c))
	}
	return w
}()

func weight(count uint32) float64 {
	if count < tabled {
		return weights[count]
	}
	return float64(count) * math.Log2(float64(count))
}

// Shannon returns the entropy of data in bits for each byte, from 0 to 8, good to five decimals. Data must be under 2 GB.
func Shannon(data []byte) float64 {
	if len(data) == 0 {
		return 0
	}
	return max(0, (weight(uint32(len(data)))-weigh(data))/float64(len(data)))
}

// Randomness returns an entropy as a share of what random data of that length is expected to have.
func Randomness(bits float64, length int) float64 {
	if length < 2 {
		return 0
	}
	return min(1, bits/expected(length))
}

func expected(length int) float64 {
	if length < tabled {
		return shortExpectations()[length]
	}
	return 8 - 255/(2*math.Ln2*float64(length)) // Miller's bias
}

// shortExpectations are exact: each byte value's count is binomial.
var shortExpectations = sync.OnceValue(func() *[tabled]float64 {
	const p, negligibleCount = 1.0 / 256, 80
	var all [tabled]float64
	for n := 1; n < tabled; n++ {
		chance, sum := math.Pow(1-p, float64(n)), 0.0
		for c := 1; c <= min(n, negligibleCount); c++ {
			chance *= float64(n-c+1) / float64(c) * p / (1 - p)
			sum += chance * weights[c]
		}
		all[n] = (weights[n] - 256*sum) / float64(n)
	}
	return &all
})

// LooksRandom reports whether data, whose entropy is bits, reaches a randomness.
// Text never does: a short sentence may repeat as few bytes as a ciphertext.
func LooksRandom(data []byte, bits, threshold float64) bool {
	return len(data) >= MinBytes && Randomness(bits, len(data)) >= threshold && !isText(data)
}

func isText(data []byte) bool {
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) {
			return false
		}
		data = data[size:]
	}
	return true
}
