// Package seal encrypts a store and a catalog with AES-256-GCM, by wrapping them.
//
// Everything that is sealed has one form:
//
//	format  1 byte    0xE1
//	key     7 bytes   the KeyID
//	salt    16 bytes  random
//	write   8 bytes   counts the writes made with this salt
//	bytes
//	tag     16 bytes
//
// The operator's keys seal nothing themselves. Each attempt to create a file,
// and each opening of a catalog, draws a salt and derives a key from it. That
// key is written with only by the process that drew it, and its nonces come
// from a counter. So no crash, retry or restore can repeat a nonce, and there
// is no state to lose.
//
// A file is a row of chunks of 4096 bytes, the last of which may be shorter.
// Its name goes into its key and a chunk's index into the nonce, which binds a
// chunk to its place. There is no file header: a chunk is one block of direct
// I/O, is written once, and can be read by any broker as soon as it is written.
// A crash leaves a segment with chunks that are zeros or torn, but only among
// those of flushes that were never committed. A file's length is not sealed;
// the catalog records it.
//
// A catalog value is bound to its key, which stays as it is.
//
// The store has an empty file, sealed/KEYID, for each key that may be in use.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/codec"
)

const (
	// format is far from the versions with which plain catalog values begin.
	format = 0xE1

	keyIDBytes    = 7
	saltBytes     = 16
	originBytes   = 1 + keyIDBytes + saltBytes
	headerBytes   = originBytes + 8
	tagBytes      = 16
	overheadBytes = headerBytes + tagBytes
)

var (
	// ErrMissingKey means that data is sealed with a key that was not given.
	ErrMissingKey = errors.New("an encryption key is missing")
	// ErrPlain means that a key was given for data that is not sealed.
	ErrPlain = errors.New("an encryption key was given for data that is not encrypted")

	errNotSealed = fmt.Errorf("%w: it is not sealed", codec.ErrDamaged)
	errForged    = fmt.Errorf("%w: it was changed or moved after it was sealed", codec.ErrDamaged)
)

// origin is the part of a header that says which derived key was used.
type origin [originBytes]byte

// originOf returns the origin of sealed bytes.
func originOf(sealed []byte) (origin, error) {
	if len(sealed) < overheadBytes || sealed[0] != format {
		return origin{}, errNotSealed
	}
	return origin(sealed), nil
}

func (o origin) keyID() KeyID { return KeyID(o[1:]) }

func (o origin) salt() []byte { return o[1+keyIDBytes:] }

// nonce is a write's number and then a chunk's index.
type nonce [12]byte

func (n *nonce) set(sealed []byte, index int64) {
	copy(n[:8], sealed[originBytes:headerBytes])
	binary.BigEndian.PutUint32(n[8:], uint32(index))
}

// derived is a key with one purpose: one file, or catalog values.
type derived struct {
	origin origin
	aead   cipher.AEAD
	writes atomic.Uint64
}

// fresh derives a key that has never been used, from the current one.
func (k *Keys) fresh(purpose string) *derived {
	o := origin{format}
	copy(o[1:], k.all[0].id[:])
	rand.Read(o[1+keyIDBytes:])
	return k.all[0].derive(o, purpose)
}

// recall derives again the key that something was sealed with.
func (k *Keys) recall(o origin, purpose string) (*derived, error) {
	master, found := k.find(o.keyID())
	if !found {
		return nil, fmt.Errorf("%w: it is sealed with key %s, which %s does not have", ErrMissingKey, o.keyID(), k.source)
	}
	return master.derive(o, purpose), nil
}

func (m master) derive(o origin, purpose string) *derived {
	return &derived{origin: o, aead: must(cipher.NewGCM(must(aes.NewCipher(m.expand(o.salt(), purpose)))))}
}

// putHeader begins sealed bytes.
func (d *derived) putHeader(sealed []byte, write uint64) {
	copy(sealed, d.origin[:])
	binary.BigEndian.PutUint64(sealed[originBytes:], write)
}

// must is for the calls that fail only on a key of the wrong size.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
