package stage

import (
	"errors"
	"fmt"
	"math"

	"github.com/penstock-io/penstock/internal/pipeline/compress"
	"github.com/penstock-io/penstock/internal/pipeline/crypt"
	"github.com/penstock-io/penstock/internal/pipeline/entropy"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

const (
	usualThreshold = 0.9
	maxLayers      = 4
)

func (p *Plan) entropy(v spec.Value) {
	t := targetOf(v.Section())
	p.addShared(func(b *record.Batch, r *record.Record) error {
		data, ok, err := t.get(b, r)
		if ok {
			t.noteEntropy(b, r, entropy.Shannon(data), len(data))
		}
		return err
	})
}

func (t target) noteEntropy(b *record.Batch, r *record.Record, bits float64, length int) {
	rounded := func(f float64) record.Value { return record.Float(math.Round(f*1e4) / 1e4) }
	t.note(b, r, "entropy", "penstock.entropy", rounded(bits))
	t.note(b, r, "randomness", "penstock.randomness", rounded(entropy.Randomness(bits, length)))
}

func (p *Plan) triage(v spec.Value) {
	s := v.Section()
	topicFor := func(class string) string { return p.routeTo(s.Require(class, "the topic for "+class+" data")) }
	plain, recovered, opaque := topicFor("plain"), topicFor("recovered"), topicFor("opaque")
	t, limitBytes := targetOf(s), p.unpackLimit(s)
	threshold := s.Get("threshold").Float(usualThreshold, 0, 1)
	p.RoutesAll = true
	p.add(func() action {
		peel := peeler{opener: crypt.NewOpener(p.Keys), unpacker: compress.NewUnpacker(limitBytes), threshold: threshold}
		return func(b *record.Batch, r *record.Record) error {
			data, _, err := t.getBinary(b, r)
			if err != nil {
				return err
			}
			bits := entropy.Shannon(data)
			content, err := peel.all(data, bits)
			if v, _ := r.Get(t.field); errors.Is(err, errRandom) && len(peel.layers) == 0 && v.Kind() == record.KindText && !mixesCases(v.Data()) {
				data, bits = v.Data(), entropy.Shannon(v.Data())
				content, err = peel.all(data, bits)
			}
			if data != nil {
				t.noteEntropy(b, r, bits, len(data))
			}
			topic := plain
			if err != nil {
				topic = opaque
				t.note(b, r, "opaque_because", "penstock.opaque_because", b.String(err.Error()))
			} else if len(peel.layers) > 0 {
				topic = recovered
				t.restore(r, b.Copy(content))
				t.note(b, r, "layers", "penstock.layers", record.Text(b.Copy(peel.layers[1:])))
			}
			b.Route(r, record.Route{Topic: topic})
			return nil
		}
	})
}

// mixesCases tells the base64 of random bytes, two fifths of which is in each case, from a word, a path or hex that is base64 by chance.
func mixesCases(text []byte) bool {
	var upper, lower int
	for _, c := range text {
		if 'A' <= c && c <= 'Z' {
			upper++
		} else if 'a' <= c && c <= 'z' {
			lower++
		}
	}
	return min(upper, lower)*10 >= len(text)
}

// A peeler takes layers of encryption and compression off data.
type peeler struct {
	opener    *crypt.Opener
	unpacker  *compress.Unpacker
	threshold float64

	layers  []byte // the names of those that came off, each after a comma
	buffers [2][]byte
}

var (
	errRandom  = errors.New("it looks random, no key decrypts it, and it is not compressed")
	errTooDeep = fmt.Errorf("it has more than %d layers", maxLayers)
)

// all returns the plain data within data, whose entropy is bits, or why there is none.
// Magic numbers are believed whatever the entropy, which is low for a short gzip.
func (p *peeler) all(data []byte, bits float64) (_ []byte, err error) {
	p.layers = p.layers[:0]
	for depth := range maxLayers + 1 {
		codec, layer := compress.Detect(data), "encryption"
		random := entropy.LooksRandom(data, bits, p.threshold)
		buffer := &p.buffers[depth%2]
		switch {
		case codec == "" && !random && !crypt.IsSealed(data):
			return data, nil
		case codec == "":
			data, err = p.opener.Open((*buffer)[:0], data)
		default:
			data, err = p.unpacker.Unpack(data)
			data, layer = append((*buffer)[:0], data...), string(codec)
		}
		if errors.Is(err, crypt.ErrNotEncrypted) {
			err = errRandom
		}
		if err != nil && depth > 0 {
			return nil, fmt.Errorf("inside %s: %w", p.layers[1:], err)
		} else if err != nil {
			return nil, err
		}
		*buffer, p.layers, bits = data, append(append(p.layers, ','), layer...), entropy.Shannon(data)
	}
	return nil, errTooDeep
}
