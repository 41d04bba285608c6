package crypt

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/penstock-io/penstock/internal/pipeline/textfile"
)

// Key is a secret, and the name by which messages refer to it.
type Key struct {
	ID     string
	Secret []byte
}

var (
	keyID    = regexp.MustCompile(`^[!-~]{1,64}$`)
	keySizes = []int{16, 24, 32}
)

// ReadKey reads a file that holds 16, 24 or 32 bytes: in hex, in base64, or as they are.
func ReadKey(id, path string) (Key, error) {
	if !keyID.MatchString(id) {
		return Key{}, fmt.Errorf("the key id %q must be 1 to 64 ASCII characters, without spaces", id)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Key{}, fmt.Errorf("%w; make a key with `openssl rand -hex 32`", err)
	}
	text := string(bytes.TrimSpace(textfile.DecodeAll(data)))
	// Text that is neither is a password or a damaged key, and must not pass for a key's own bytes.
	secret := data
	if isText := !bytes.ContainsFunc([]byte(text), func(r rune) bool { return r > '~' || r < '\t' }); isText {
		if secret, err = hex.DecodeString(text); err != nil {
			secret, err = base64.StdEncoding.DecodeString(text)
		}
	}
	if err != nil || !slices.Contains(keySizes, len(secret)) {
		return Key{}, fmt.Errorf("%s does not hold a key of 16, 24 or 32 bytes, in hex, base64 or binary; make one with `openssl rand -hex 32`", path)
	}
	return Key{id, secret}, nil
}
