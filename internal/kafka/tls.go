package kafka

import (
	"io"
	"net"
	"sync"
)

const (
	// recordBytes is the most that one TLS record holds.
	recordBytes = 16 << 10
	// bulkBytes is the most that one system call moves under TLS. It fits in a core's cache.
	bulkBytes = 256 << 10
)

// A connection borrows these only while it has much to move.
var (
	recordPool = sync.Pool{New: func() any { return new([recordBytes]byte) }}
	bulkPool   = sync.Pool{New: func() any { return new([bulkBytes]byte) }}
)

// bulkConn lies under TLS, which would otherwise make a system call for each record.
type bulkConn struct {
	net.Conn

	// These are the reader's.
	expected int // bytes that are known to be on their way
	in       *[bulkBytes]byte
	unread   []byte

	mu        sync.Mutex // TLS also writes while it reads
	gathering bool
	gathered  []byte
}

func (b *bulkConn) Read(p []byte) (n int, err error) {
	if b.in == nil {
		if b.expected <= 2*recordBytes {
			return b.Conn.Read(p)
		}
		b.in = bulkPool.Get().(*[bulkBytes]byte)
		n, err = b.Conn.Read(b.in[:])
		b.unread = b.in[:n]
	}
	n = copy(p, b.unread)
	if b.unread = b.unread[n:]; len(b.unread) == 0 {
		bulkPool.Put(b.in)
		b.in, b.unread = nil, nil
	}
	return n, err
}

func (b *bulkConn) Write(record []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.gathering {
		return b.Conn.Write(record)
	}
	if len(b.gathered)+len(record) > bulkBytes {
		if err := b.flush(); err != nil {
			return 0, err
		}
	}
	b.gathered = append(b.gathered, record...)
	return len(record), nil
}

func (b *bulkConn) flush() error {
	err := writeAll(b.Conn, b.gathered)
	b.gathered = b.gathered[:0]
	return err
}

// send writes buffers to the TLS connection that lies on b.
func (b *bulkConn) send(secured io.Writer, buffers [][]byte) error {
	room := bulkPool.Get().(*[bulkBytes]byte)
	defer bulkPool.Put(room)
	b.mu.Lock()
	b.gathering, b.gathered = true, room[:0]
	b.mu.Unlock()

	err := writeFullRecords(secured, buffers)

	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		err = b.flush()
	}
	b.gathering, b.gathered = false, nil
	return err
}

// writeFullRecords makes every write but the last a whole number of records. It copies only the buffers' ragged ends.
func writeFullRecords(to io.Writer, buffers [][]byte) error {
	record := recordPool.Get().(*[recordBytes]byte)
	defer recordPool.Put(record)
	var held int
	for _, rest := range buffers {
		for len(rest) > 0 {
			var full []byte
			if whole := len(rest) - len(rest)%recordBytes; held == 0 && whole > 0 {
				full, rest = rest[:whole], rest[whole:]
			} else {
				n := copy(record[held:], rest)
				if held, rest = held+n, rest[n:]; held < recordBytes {
					break
				}
				full, held = record[:], 0
			}
			if _, err := to.Write(full); err != nil {
				return err
			}
		}
	}
	_, err := to.Write(record[:held])
	return err
}
