package stage

import (
	"errors"
	"slices"

	"github.com/penstock-io/penstock/internal/pipeline/crypt"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

func (p *Plan) encrypt(v spec.Value) {
	s := sectionOf(v, "key")
	id := s.Require("key", "the id of one of the keys").Text("")
	key := slices.IndexFunc(p.Keys, func(k crypt.Key) bool { return k.ID == id })
	if key < 0 {
		s.Get("key").Failf("there is no %q under keys", id)
	}
	cipher := crypt.AESGCM
	if s.Get("cipher").Choice("aes-gcm", "chacha20-poly1305") != "aes-gcm" {
		cipher = crypt.ChaCha20
	}
	t := targetOf(s)
	if p.NewSeal == nil {
		p.NewSeal = func() func(dst, plain []byte) []byte { return crypt.NewSealer(cipher, p.Keys[key]).Seal }
	}
	p.add(func() action {
		sealer := crypt.NewSealer(cipher, p.Keys[key])
		return func(b *record.Batch, r *record.Record) error {
			data, ok, err := t.get(b, r)
			if ok {
				t.set(r, b.Keep(sealer.Seal(b.Spare(len(data)+crypt.MaxOverheadBytes), data)))
			}
			return err
		}
	})
}

func (p *Plan) decrypt(v spec.Value) {
	t := targetOf(v.Section())
	if len(p.Keys) == 0 {
		v.Failf("there is nothing to decrypt with; add ids and files under keys")
	}
	p.add(func() action {
		opener := crypt.NewOpener(p.Keys)
		return func(b *record.Batch, r *record.Record) error {
			data, ok, err := t.getBinary(b, r)
			if !ok {
				return err
			}
			plain, err := opener.Open(b.Spare(len(data)), data)
			if err == nil {
				t.restore(r, b.Keep(plain))
			} else if t.optional && errors.Is(err, crypt.ErrNotEncrypted) {
				return nil
			}
			return err
		}
	})
}
