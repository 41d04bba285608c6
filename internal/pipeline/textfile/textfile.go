// Package textfile undoes the ways in which text is saved: compressed, with a
// byte order mark, or as UTF-16. It looks no further ahead than it must, so a
// pipe's first line is not kept waiting.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

const bufferBytes = 256 << 10

// StartsWith reports whether r's next bytes are magic. It stops reading at the first that is not.
func StartsWith(r *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if head, _ := r.Peek(n); string(head) != magic[:n] {
			return false
		}
	}
	return true
}

// Decompress undoes gzip or zstd, and passes anything else.
func Decompress(r io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReaderSize(r, bufferBytes)
	var err error
	switch {
	case StartsWith(buffered, "\x1f\x8b\x08"):
		r, err = gzip.NewReader(buffered)
	case StartsWith(buffered, "\x28\xb5\x2f\xfd"):
		r, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1)) // starts no goroutines, so needs no Close
	default:
		return buffered, nil
	}
	if err != nil {
		return nil, fmt.Errorf("decompress: %w", err)
	}
	return bufio.NewReaderSize(r, bufferBytes), nil
}

// Decode returns UTF-8 for text that begins with a byte order mark, and passes anything else.
func Decode(r *bufio.Reader) io.Reader {
	const mark = "\ufeff"
	switch {
	case StartsWith(r, mark):
		_, _ = r.Discard(len(mark)) // they are buffered
	case StartsWith(r, "\xff\xfe"), StartsWith(r, "\xfe\xff"):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r)
	}
	return r
}

// DecodeAll is Decode for a whole file.
func DecodeAll(data []byte) []byte {
	text, _ := io.ReadAll(Decode(bufio.NewReader(bytes.NewReader(data)))) // what cannot be decoded is replaced
	return text
}
