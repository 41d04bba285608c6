package crypt

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/penstock-io/penstock/internal/check"
)

var (
	first  = Key{"2025", bytes.Repeat([]byte{0xa1}, 16)}
	second = Key{"2026", bytes.Repeat([]byte{0xb2}, 32)}
	plain  = []byte("the valve is open")
)

func TestEachMessageNamesItsKeyAndCipher(t *testing.T) {
	opener := NewOpener([]Key{first, second})
	sealers := []*Sealer{NewSealer(AESGCM, first), NewSealer(ChaCha20, first), NewSealer(AESGCM, second), NewSealer(AESGCM, second)}
	seen := map[string]bool{}
	for range 3 {
		for _, s := range sealers {
			sealed := s.Seal(nil, plain)
			check.Same(t, "opened", check.Must(opener.Open(nil, sealed)), plain)
			seen[string(sealed[len(sealed)-tagBytes-len(plain):])] = true
		}
	}
	check.Equal(t, "different ciphertexts", len(seen), 12)
}

func TestTheLayoutIsAsDocumented(t *testing.T) {
	s := NewSealer(ChaCha20, second)
	s.Seal(nil, plain)
	sealed := s.Seal(nil, plain)
	header, counter, rest := sealed[:26], sealed[26:30], sealed[30:]
	check.Equal(t, "start", string(header[:10]), "\x89PS\x01\x02\x042026")
	check.Same(t, "counter", counter, []byte{0, 0, 0, 1})
	aead := check.Must(chacha20poly1305.New(check.Must(hkdf.Key(sha256.New, second.Secret, nil, string(header), 32))))
	check.Same(t, "opened", check.Must(aead.Open(nil, append(make([]byte, 8), counter...), rest, nil)), plain)
}

func TestASaltIsRetiredBeforeItsCounterRepeats(t *testing.T) {
	s := NewSealer(AESGCM, first)
	s.records = recordsPerSalt - 1
	last, next := s.Seal(nil, plain), s.Seal(nil, plain)
	check.Equal(t, "the same salt", bytes.Equal(last[:26], next[:26]), false)
	check.Same(t, "opened", check.Must(NewOpener([]Key{first}).Open(nil, next)), plain)
}

func TestAnyChangeIsNoticed(t *testing.T) {
	opener := NewOpener([]Key{first, second})
	sealed := NewSealer(AESGCM, first).Seal(nil, plain)
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 3
		for _, data := range [][]byte{changed, sealed[:i]} {
			if _, err := opener.Open(nil, data); err == nil {
				t.Fatalf("a change at byte %d passed", i)
			}
		}
	}
}

func TestKeyFiles(t *testing.T) {
	digits := hex.EncodeToString(second.Secret)
	for content, valid := range map[string]bool{
		digits + "\n": true, "\ufeff " + strings.ToUpper(digits) + "\r\n": true, string(second.Secret): true,
		"\xff\xfe" + strings.Join(strings.Split(digits, ""), "\x00") + "\x00": true,
		base64.StdEncoding.EncodeToString(second.Secret):                      true,

		"": false, digits[2:]: false, digits[:31] + "\n": false, "a password of thirty-two letters": false,
	} {
		path := filepath.Join(t.TempDir(), "key")
		check.OK(t, os.WriteFile(path, []byte(content), 0o600))
		if key, err := ReadKey("2026", path); (err == nil) != valid || valid && !bytes.Equal(key.Secret, second.Secret) {
			t.Errorf("%q: got %x, %v", content, key.Secret, err)
		}
	}
}
