package batch

import (
	"math/rand/v2"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestTheQuickParserAgreesWithTheFullOne(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		field := func() []byte { return [][]byte{nil, {}, make([]byte, random.IntN(200))}[random.IntN(3)] }
		r := openReader(Build(Anonymous, Record{Key: field(), Value: field()}), MaxBytes)
		check.Equal(t, "there is a record", r.next(), true)
		data := r.raw
		for range random.IntN(3) {
			data[random.IntN(len(data))%8] = byte(random.Uint32())
		}
		data = data[:len(data)-random.IntN(8)/7]
		var quick, full Record
		if quick.parseUsual(data) {
			taken++
			check.OK(t, full.parseAny(data))
			check.Same(t, "the record", quick, full)
		}
		r.close()
	}
	check.Equal(t, "many were taken", taken > 1000, true)
}

func BenchmarkValidate(b *testing.B) {
	records := make([]Record, 1000)
	for i := range records {
		records[i].Value = make([]byte, 100)
	}
	data := Build(Anonymous, records...)
	for b.SetBytes(int64(len(data))); b.Loop(); {
		check.Must(Validate(data, AnyBatch))
	}
}
