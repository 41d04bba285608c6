package crypt

import (
	"bytes"
	"crypto/cipher"
	"errors"
	"fmt"
	"slices"
)

const maxSalts = 1024 // whose keys an opener remembers

// ErrNotEncrypted reports data that is not sealed, and that no key opens as bare ciphertext.
var ErrNotEncrypted = errors.New("it is not encrypted, or not with any of the keys")

var errCut = errors.New("it is encrypted, but cut short")

// IsSealed reports whether data begins as a Sealer's does.
func IsSealed(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// Opener decrypts for one goroutine.
type Opener struct {
	keys    []Key
	bare    []cipher.AEAD
	derived map[string]cipher.AEAD // by header
	nonce   [nonceBytes]byte

	lastHeader []byte
	last       cipher.AEAD
}

// NewOpener returns an opener for what any of the keys has encrypted.
func NewOpener(keys []Key) *Opener {
	o := &Opener{keys: keys, derived: map[string]cipher.AEAD{}}
	for _, key := range keys {
		for _, c := range []Cipher{AESGCM, ChaCha20} {
			if aead, err := c.with(key.Secret); err == nil { // ChaCha20 takes only 32 bytes
				o.bare = append(o.bare, aead)
			}
		}
	}
	return o
}

// Open appends the decryption of data to dst. Besides sealed records it takes
// what most libraries write: a nonce of 12 bytes, the ciphertext and the tag.
// That names no key, so each is tried.
func (o *Opener) Open(dst, data []byte) ([]byte, error) {
	if IsSealed(data) {
		return o.openSealed(dst, data)
	}
	if len(data) >= nonceBytes+tagBytes {
		for _, aead := range o.bare {
			if plain, err := aead.Open(dst, data[:nonceBytes], data[nonceBytes:], nil); err == nil {
				return plain, nil
			}
		}
	}
	return nil, ErrNotEncrypted
}

func (o *Opener) openSealed(dst, data []byte) ([]byte, error) {
	const idStart = len(magic) + 2
	if len(data) < idStart {
		return nil, errCut
	}
	idEnd := idStart + int(data[idStart-1])
	headerEnd := idEnd + saltBytes
	if len(data) < headerEnd+counterBytes+tagBytes {
		return nil, errCut
	}
	id := data[idStart:idEnd]
	if header := data[:headerEnd]; !bytes.Equal(header, o.lastHeader) {
		aead, err := o.aeadFor(header, id)
		if err != nil {
			return nil, err
		}
		o.lastHeader, o.last = append(o.lastHeader[:0], header...), aead
	}
	copy(o.nonce[nonceBytes-counterBytes:], data[headerEnd:])
	plain, err := o.last.Open(dst, o.nonce[:], data[headerEnd+counterBytes:], nil)
	if err != nil {
		return nil, fmt.Errorf("key %q does not decrypt it: the data is damaged, or the key's file is another", id)
	}
	return plain, nil
}

func (o *Opener) aeadFor(header, id []byte) (cipher.AEAD, error) {
	if aead, ok := o.derived[string(header)]; ok {
		return aead, nil
	}
	i := slices.IndexFunc(o.keys, func(k Key) bool { return k.ID == string(id) })
	if i < 0 {
		return nil, fmt.Errorf("it is encrypted with key %q, which is not under keys", id)
	}
	aead, err := derive(Cipher(header[len(magic)]), o.keys[i], header)
	if err != nil {
		return nil, err
	}
	if len(o.derived) == maxSalts {
		clear(o.derived)
	}
	o.derived[string(header)] = aead
	return aead, nil
}
