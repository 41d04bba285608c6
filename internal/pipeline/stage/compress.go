package stage

import (
	"errors"

	"github.com/penstock-io/penstock/internal/pipeline/compress"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

func (p *Plan) compress(v spec.Value) {
	s := sectionOf(v, "codec")
	codec := compress.Codec(s.Get("codec").Choice("zstd", "gzip", "lz4", "snappy"))
	levels := map[string]compress.Level{"default": compress.Default, "fast": compress.Fast, "best": compress.Best}
	level := levels[s.Get("level").Choice("default", "fast", "best")]
	t := targetOf(s)
	p.add(func() action {
		packer := compress.NewPacker(codec, level)
		return func(b *record.Batch, r *record.Record) error {
			const framingBytes = 64
			data, ok, err := t.get(b, r)
			if !ok {
				return err
			}
			packed, err := packer.Pack(b.Spare(len(data)+framingBytes), data)
			t.set(r, b.Keep(packed))
			return err
		}
	})
}

// unpackLimit reads the most that a record may decompress to.
func (p *Plan) unpackLimit(s *spec.Section) int {
	p.BatchRecords = expandingBatchRecords
	return s.Get("limit").Size(4<<20, 1, 256<<20)
}

func (p *Plan) decompress(v spec.Value) {
	s := v.Section()
	t, limitBytes := targetOf(s), p.unpackLimit(s)
	p.add(func() action {
		unpacker := compress.NewUnpacker(limitBytes)
		return func(b *record.Batch, r *record.Record) error {
			data, ok, err := t.getBinary(b, r)
			if !ok {
				return err
			}
			plain, err := unpacker.Unpack(data)
			if err == nil {
				t.restore(r, b.Copy(plain))
			} else if t.optional && errors.Is(err, compress.ErrNotCompressed) {
				return nil
			}
			return err
		}
	})
}
