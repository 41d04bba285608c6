// Package crypt encrypts and authenticates records. A sealed record is
//
//	89 'P' 'S' 01 | cipher | id length | key id | salt (16) | counter (4) | ciphertext | tag (16)
//
// Cipher 1 is AES-256-GCM and 2 is ChaCha20-Poly1305. Its key is HKDF-SHA256 of
// the named key, with no salt of HKDF's own and all that precedes the counter as
// the info. Its nonce is eight zero bytes and the counter. Random nonces would
// wear a key out after 2^32 records, which is an hour's work; salts do not.
package crypt

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"
)

// Cipher is an authenticated cipher.
type Cipher byte

// The ciphers.
const (
	AESGCM   Cipher = 1
	ChaCha20 Cipher = 2
)

const (
	magic        = "\x89PS\x01"
	saltBytes    = 16
	counterBytes = 4
	nonceBytes   = 12
	tagBytes     = 16

	// A salt is used for no more than this, which is well within GCM's bounds.
	recordsPerSalt = 1 << 24
	bytesPerSalt   = 1 << 36

	// MaxOverheadBytes is the most that sealing adds.
	MaxOverheadBytes = len(magic) + 2 + 64 + saltBytes + counterBytes + tagBytes
)

func (c Cipher) with(secret []byte) (cipher.AEAD, error) {
	switch c {
	case AESGCM:
		block, err := aes.NewCipher(secret)
		if err != nil {
			return nil, err
		}
		return cipher.NewGCM(block)
	case ChaCha20:
		return chacha20poly1305.New(secret)
	default:
		return nil, fmt.Errorf("it is encrypted with cipher %d, which this build does not know", c)
	}
}

func derive(c Cipher, key Key, header []byte) (cipher.AEAD, error) {
	secret, err := hkdf.Key(sha256.New, key.Secret, nil, string(header), 32)
	if err != nil {
		return nil, err
	}
	return c.with(secret)
}

// Sealer encrypts for one goroutine.
type Sealer struct {
	cipher Cipher
	key    Key

	header  []byte
	aead    cipher.AEAD
	nonce   [nonceBytes]byte
	records uint32
	bytes   int64
}

// NewSealer returns a sealer.
func NewSealer(c Cipher, key Key) *Sealer {
	s := &Sealer{cipher: c, key: key}
	s.resalt()
	return s
}

func (s *Sealer) resalt() {
	var salt [saltBytes]byte
	rand.Read(salt[:])
	s.header = append(append(append([]byte(magic), byte(s.cipher), byte(len(s.key.ID))), s.key.ID...), salt[:]...)
	aead, err := derive(s.cipher, s.key, s.header)
	if err != nil {
		panic(err) // the cipher is one of ours, and the derived key has the size that it takes
	}
	s.aead, s.records, s.bytes = aead, 0, 0
}

// Seal appends the encryption of plain to dst.
func (s *Sealer) Seal(dst, plain []byte) []byte {
	if s.records == recordsPerSalt || s.bytes >= bytesPerSalt {
		s.resalt()
	}
	binary.BigEndian.PutUint32(s.nonce[nonceBytes-counterBytes:], s.records)
	dst = binary.BigEndian.AppendUint32(append(dst, s.header...), s.records)
	s.records++
	s.bytes += int64(len(plain))
	return s.aead.Seal(dst, s.nonce[:], plain, nil)
}
