package s3

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"
)

const checksumHeader = "X-Amz-Checksum-Crc32c"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// payload is the body of an upload. Its checksum stands in for the SHA-256
// that would otherwise be signed, at a small part of the cost.
type payload struct {
	buffers  [][]byte
	size     int64
	checksum string
}

func newPayload(buffers [][]byte) payload {
	p := payload{buffers: buffers}
	var sum uint32
	for _, b := range buffers {
		p.size += int64(len(b))
		sum = crc32.Update(sum, castagnoli, b)
	}
	p.checksum = base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
	return p
}

// lend lets a request read the payload until send returns. net/http may go on
// reading a failed request's body, when the buffers already hold something else.
func (p payload) lend(send func(io.Reader) error) error {
	l := &loan{rest: p.buffers}
	defer l.recall()
	return send(l)
}

type loan struct {
	mu       sync.Mutex
	current  []byte
	rest     [][]byte
	recalled bool
}

func (l *loan) Read(p []byte) (n int, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n < len(p) {
		switch {
		case len(l.current) == 0 && len(l.rest) == 0:
			return n, io.EOF
		case l.recalled:
			return n, io.ErrClosedPipe
		case len(l.current) == 0:
			l.current, l.rest = l.rest[0], l.rest[1:]
		}
		copied := copy(p[n:], l.current)
		l.current, n = l.current[copied:], n+copied
	}
	return n, nil
}

func (l *loan) recall() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recalled = true
}
