package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	byteOrderMark = "\ufeff"
	magicBytes    = 4
)

var errNotUTF8 = errors.New("the text is not UTF-8: name its encoding, as in --encoding windows-1252")

// decompress undoes gzip or zstd, known by their first bytes.
func decompress(r io.Reader, live bool) (io.Reader, error) {
	head, r := readAhead(r, magicBytes, live)
	var err error
	switch {
	case bytes.HasPrefix(head.data, []byte("\x1f\x8b\x08")):
		r, err = gzip.NewReader(r)
	case bytes.HasPrefix(head.data, []byte("\x28\xb5\x2f\xfd")):
		r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // starts no goroutines, so needs no Close
	}
	if err != nil {
		return nil, fmt.Errorf("decompress the input: %w", err)
	}
	return r, nil
}

// decode converts text to UTF-8 without a byte order mark. UTF-8 itself passes
// unchecked, since a decoder would replace bad bytes silently.
func decode(r io.Reader, name string, live bool) (io.Reader, error) {
	head, r := readAhead(r, magicBytes, live)
	if bytes.HasPrefix(head.data, []byte(byteOrderMark)) {
		_, err := io.CopyN(io.Discard, r, int64(len(byteOrderMark)))
		return r, err
	}
	text := wideEncoding(head.data)
	if text == nil && name != "" {
		var err error
		if text, err = htmlindex.Get(name); err != nil {
			return nil, fmt.Errorf("unknown encoding %q: try windows-1252, latin2, shift_jis, gbk or utf-16le", name)
		}
	}
	if text == nil || text == unicode.UTF8 {
		return r, nil
	}
	return text.NewDecoder().Reader(r), nil
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte order mark, and UTF-16
// also by the zero bytes of two ASCII characters.
func wideEncoding(head []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	zeros := func(at int) bool {
		return len(head) == magicBytes && head[at] == 0 && head[at+2] == 0 && head[1-at] != 0 && head[3-at] != 0
	}
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	case starts("\xff\xfe"), zeros(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case starts("\xfe\xff"), zeros(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}
