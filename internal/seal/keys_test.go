package seal_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/seal"
)

func TestABadKeyFileIsExplainedAndNotQuoted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "keys")
	for text, want := range map[string]string{
		"# none yet\n":                "holds no key",
		oldKey[2:]:                    ":1: a key is 64 hex digits",
		"\n" + oldKey[1:] + "x":       ":2: a key is 64 hex digits",
		oldKey + " " + newKey:         ":1: a key is 64 hex digits",
		oldKey + "\n" + oldKey:        ":2: this key is on an earlier line",
		strings.Repeat(oldKey, 2<<10): "too large",
	} {
		check.OK(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := seal.ReadKeys(file)
		says(t, err, want)
		check.Equal(t, "the key is quoted", strings.Contains(err.Error(), oldKey[:8]), false)
	}
	_, err := seal.ReadKeys(oldKey)
	says(t, err, "put it in a file")
	check.Equal(t, "the key is quoted", strings.Contains(err.Error(), oldKey[:8]), false)
}

func TestTheFirstKeyIsCurrent(t *testing.T) {
	k := keys("# since March", " "+newKey+" # new\r", "", oldKey)
	check.Equal(t, "current key", k.Current(), keys(strings.ToLower(newKey)).Current())
	check.Equal(t, "both keys have one id", k.Current() == keys(oldKey).Current(), false)
}

func TestPrintingKeysShowsNothingOfThem(t *testing.T) {
	printed := fmt.Sprintf("%[1]v %+[1]v %#[1]v", keys(oldKey))
	for _, part := range []string{"a1a1a1", "161 161", "0xa1, 0xa1"} {
		check.Equal(t, part+" is printed", strings.Contains(printed, part), false)
	}
}
