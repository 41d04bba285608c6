package seal

import (
	"bytes"
	"io"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestScratchPutsNothingPlainOnTheDisk(t *testing.T) {
	s := check.Must(NewScratch(t.TempDir()))
	defer s.Close()
	check.Must(s.WriteAt([]byte("a secret"), 5))
	onDisk := check.Must(io.ReadAll(s.file))
	check.Equal(t, "bytes on the disk", len(onDisk), 13)
	check.Equal(t, "they are plain", bytes.Contains(onDisk, []byte("secret")), false)
}
