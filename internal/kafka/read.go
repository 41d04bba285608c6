package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
)

const (
	maxProduceBytes = batch.MaxBytes
	// maxRequestBytes is for all other requests, which take many times their size once decoded.
	maxRequestBytes = 4 << 20
	firstBodyBytes  = 16 << 10

	// idleTimeout is Kafka's default for connections.max.idle.ms.
	idleTimeout = 10 * time.Minute
	// bodyTimeout is how long a request may stop arriving half way, holding memory.
	bodyTimeout = 30 * time.Second
)

// errMalformed ends a connection whose bytes cannot be understood.
var errMalformed = errors.New("malformed request")

// header is the start of a request, which is the same in all of them.
type header struct {
	key, version  int16
	correlationID int32
	bodyBytes     int
}

func (c *conn) readHeader() (header, error) {
	const sizeBytes, fixedBytes = 4, 8
	var raw [sizeBytes + fixedBytes]byte
	if err := c.readFull(raw[:sizeBytes], c.server.IdleTimeout); err != nil {
		return header{}, err
	}
	size := int(binary.BigEndian.Uint32(raw[:]))
	if size < fixedBytes || size > maxProduceBytes {
		return header{}, fmt.Errorf("%w: it claims %d bytes, and the limit is %d; is the client speaking TLS or HTTP?", errMalformed, size, maxProduceBytes)
	}
	err := c.readFull(raw[sizeBytes:], bodyTimeout)
	r := kbin.Reader{Src: raw[sizeBytes:]}
	return header{r.Int16(), r.Int16(), r.Int32(), size - fixedBytes}, err
}

// readFull fails when nothing has arrived for the timeout, or the connection is ending.
func (c *conn) readFull(p []byte, timeout time.Duration) error {
	for len(p) > 0 {
		if len(p) > c.reader.Buffered() {
			// In this order, the deadline that ends the connection cannot be overwritten unseen.
			if err := errors.Join(c.socket.SetReadDeadline(time.Now().Add(timeout)), context.Cause(c.ending)); err != nil {
				return err
			}
		}
		if c.bulk != nil {
			c.bulk.expected = len(p)
		}
		n, err := io.ReadFull(c.reader, p)
		if p = p[n:]; stalled(err, int64(n)) {
			return err
		}
	}
	return nil
}

// readBody allocates only as bytes really arrive.
func (c *conn) readBody(h header) (body []byte, _ error) {
	if h.bodyBytes > maxRequestBytes {
		return nil, fmt.Errorf("%w: %s has %d bytes, and the limit is %d", errMalformed, kmsg.NameForKey(h.key), h.bodyBytes, maxRequestBytes)
	}
	for have := 0; have < h.bodyBytes; have = len(body) {
		more := min(h.bodyBytes-have, max(have, firstBodyBytes))
		body = slices.Grow(body, more)[:have+more]
		if err := c.readFull(body[have:], bodyTimeout); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func (c *conn) readRequest(h header) (kmsg.Request, error) {
	body, err := c.readBody(h)
	if err != nil {
		return nil, err
	}
	req := kmsg.RequestForKey(h.key)
	req.SetVersion(h.version)
	r := kbin.Reader{Src: body}
	if c.identify(r.Span(max(0, int(r.Int16())))); req.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if !r.Ok() || req.ReadFrom(r.Src) != nil {
		return nil, h.undecodable()
	}
	return req, nil
}

// identify takes the client id in a request's header.
func (c *conn) identify(id []byte) {
	if string(id) != c.client.ID {
		c.client.ID, c.client.Rack = string(id), rackOf(string(id))
	}
}

func (h header) undecodable() error {
	return fmt.Errorf("%w: its bytes are not a %s v%d", errMalformed, kmsg.NameForKey(h.key), h.version)
}
