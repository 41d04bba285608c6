package kafka

import (
	"encoding/binary"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// writeTimeout is how long a client may take nothing of a reply, holding its memory.
	writeTimeout = 2 * time.Minute
	// maxKeptOutBytes is the largest reply buffer that a connection keeps.
	maxKeptOutBytes = 64 << 10
)

func (c *conn) reply(h header, resp kmsg.Response) error {
	fetched, isFetch := resp.(*fetchResponse)
	if !isFetch {
		c.out = appendReply(c.out, h, resp)
		return c.write(c.out)
	}
	defer fetched.release()
	e := replyEncoder{head: appendReplyHeader(c.out, h, resp), flexible: resp.IsFlexible()}
	fetched.encode(&e)
	c.out = e.head
	return c.write(e.finish()...)
}

func appendReply(to []byte, h header, resp kmsg.Response) []byte {
	start := len(to)
	to = resp.AppendTo(appendReplyHeader(to, h, resp))
	binary.BigEndian.PutUint32(to[start:], uint32(len(to)-start-4))
	return to
}

// appendReplyHeader leaves the size to be filled in.
func appendReplyHeader(to []byte, h header, resp kmsg.Response) []byte {
	to = kbin.AppendInt32(kbin.AppendInt32(to, 0), h.correlationID)
	// ApiVersions keeps the old header, so that a client can read it before it knows the version.
	if resp.IsFlexible() && h.key != int16(kmsg.ApiVersions) {
		to = append(to, 0)
	}
	return to
}

// write sends buffers with few system calls, and empties c.out.
func (c *conn) write(buffers ...[]byte) error {
	if c.out = c.out[:0]; cap(c.out) > maxKeptOutBytes {
		c.out = nil
	}
	if c.bulk != nil {
		return c.bulk.send(c.socket, buffers)
	}
	return writeAll(c.socket, buffers...)
}

// writeAll fails when the client has taken nothing for writeTimeout.
func writeAll(socket net.Conn, buffers ...[]byte) error {
	for rest := net.Buffers(buffers); len(rest) > 0; {
		if err := socket.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return err
		}
		if n, err := rest.WriteTo(socket); stalled(err, n) {
			return err
		}
	}
	return nil
}

// replyEncoder builds a reply around batches that are sent from where they lie.
type replyEncoder struct {
	head     []byte // everything but the batches
	flexible bool
	splices  []splice
}

type splice struct {
	at      int // in head
	batches []byte
}

func (e *replyEncoder) int16(v int16) { e.head = kbin.AppendInt16(e.head, v) }
func (e *replyEncoder) int32(v int32) { e.head = kbin.AppendInt32(e.head, v) }
func (e *replyEncoder) int64(v int64) { e.head = kbin.AppendInt64(e.head, v) }

// length begins an array or a field of bytes. A null one has -1.
func (e *replyEncoder) length(n int) {
	if e.flexible {
		e.head = kbin.AppendUvarint(e.head, uint32(n+1))
	} else {
		e.int32(int32(n))
	}
}

func (e *replyEncoder) string(s string) {
	if e.flexible {
		e.head = kbin.AppendCompactString(e.head, s)
	} else {
		e.head = kbin.AppendString(e.head, s)
	}
}

func (e *replyEncoder) endStruct() {
	if e.flexible {
		e.head = append(e.head, 0) // no tagged fields
	}
}

func (e *replyEncoder) splice(batches []byte) {
	e.splices = append(e.splices, splice{len(e.head), batches})
}

func (e *replyEncoder) finish() [][]byte {
	buffers := make([][]byte, 0, 2*len(e.splices)+1)
	size, done := len(e.head)-4, 0
	for _, s := range e.splices {
		if s.at > done {
			buffers = append(buffers, e.head[done:s.at])
		}
		buffers, size, done = append(buffers, s.batches), size+len(s.batches), s.at
	}
	binary.BigEndian.PutUint32(e.head, uint32(size))
	return append(buffers, e.head[done:])
}
