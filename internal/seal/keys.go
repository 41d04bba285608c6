package seal

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

const (
	keyBytes        = 32
	maxKeyFileBytes = 64 << 10
)

// KeyID names a key, and reveals nothing of it.
type KeyID [keyIDBytes]byte

func (id KeyID) String() string { return hex.EncodeToString(id[:]) }

// Keys is the contents of a key file. The first key seals, and all of them open.
// Nil stands for no encryption.
type Keys struct {
	source string
	all    []master
}

// master is one of the operator's keys. Only expand holds its bytes, out of reach of whatever prints values.
type master struct {
	id     KeyID
	expand func(salt []byte, purpose string) []byte
}

func newMaster(secret []byte) master {
	expand := func(salt []byte, purpose string) []byte {
		return must(hkdf.Key(sha256.New, secret, salt, "penstock "+purpose, keyBytes))
	}
	return master{KeyID(expand(nil, "key id")), expand}
}

// ReadKeys reads a key file, and returns nil for an empty path. Its errors never quote the file.
func ReadKeys(path string) (*Keys, error) {
	if path == "" {
		return nil, nil
	}
	if _, isKey := parseKey(strings.TrimSpace(path)); isKey {
		return nil, errors.New("an encryption key was given in place of a file's name; put it in a file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the encryption keys: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the encryption keys: %w", err)
	}
	if len(text) > maxKeyFileBytes {
		return nil, fmt.Errorf("%s is too large to be a key file", path)
	}
	return ParseKeys(path, string(text))
}

// ParseKeys reads one key from each line that is not blank or a # comment. Errors name the source.
func ParseKeys(source, text string) (*Keys, error) {
	k := &Keys{source: source}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		secret, isKey := parseKey(line)
		if !isKey {
			return nil, fmt.Errorf("%s:%d: a key is 64 hex digits on a line of its own; `openssl rand -hex 32` makes one", source, i+1)
		}
		m := newMaster(secret)
		if _, repeated := k.find(m.id); repeated {
			return nil, fmt.Errorf("%s:%d: this key is on an earlier line too", source, i+1)
		}
		k.all = append(k.all, m)
	}
	if len(k.all) == 0 {
		return nil, fmt.Errorf("%s holds no key; `openssl rand -hex 32` makes one", source)
	}
	return k, nil
}

func parseKey(text string) (secret []byte, isKey bool) {
	secret, err := hex.DecodeString(text)
	return secret, err == nil && len(secret) == keyBytes
}

// Current returns the id of the key that seals.
func (k *Keys) Current() KeyID { return k.all[0].id }

func (k *Keys) find(id KeyID) (master, bool) {
	i := slices.IndexFunc(k.all, func(m master) bool { return m.id == id })
	if i < 0 {
		return master{}, false
	}
	return k.all[i], true
}
