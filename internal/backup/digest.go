package backup

import (
	"fmt"
	"hash/crc32"
	"io"

	"github.com/penstock-io/penstock/internal/codec"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// copyBufferBytes makes the system calls of a copy few.
const copyBufferBytes = 256 << 10

// digest is the size and the CRC-32C of what has been written to it.
type digest struct {
	Size     int64  `json:"size"`
	Checksum uint32 `json:"checksum"`
}

func (d *digest) Write(p []byte) (int, error) {
	d.Size += int64(len(p))
	d.Checksum = crc32.Update(d.Checksum, castagnoli, p)
	return len(p), nil
}

// copyUpTo copies at most size bytes, and returns their digest.
func copyUpTo(to io.Writer, from io.Reader, size int64) (found digest, err error) {
	buffer := make([]byte, min(max(size, 1), copyBufferBytes))
	_, err = io.CopyBuffer(io.MultiWriter(to, &found), io.LimitReader(from, size), buffer)
	return found, err
}

// copyChecked copies the bytes that d describes, and fails if they are others.
func (d digest) copyChecked(to io.Writer, from io.Reader) error {
	found, err := copyUpTo(to, from, d.Size)
	if err == nil && found != d {
		err = fmt.Errorf("%w: it should have %d bytes with checksum %08x, and has %d with %08x",
			codec.ErrDamaged, d.Size, d.Checksum, found.Size, found.Checksum)
	}
	return err
}
