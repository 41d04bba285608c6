//go:build !linux

package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/pcapfilter"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// OpenInterface fails, since AF_PACKET is Linux's own.
func OpenInterface(string, pcapfilter.Filter, bool) (Source, error) {
	return nil, fmt.Errorf("%w: capturing from an interface needs Linux; here, pipe `tcpdump -U -w -` into --input -", errors.ErrUnsupported)
}

// enlargeBuffer takes the largest buffer that the system gives.
func (u *UDP) enlargeBuffer() (err error) {
	for size := socketBufferBytes; size >= maxDatagramBytes; size /= 2 {
		if err = u.conn.SetReadBuffer(size); err == nil {
			break
		}
	}
	return err
}

// Read implements engine.Source, a datagram at a time. What the system drops is counted only on Linux.
func (u *UDP) Read(ctx context.Context, q *engine.Queue) error {
	defer context.AfterFunc(ctx, func() { _ = u.conn.SetReadDeadline(time.Now().Add(lingerTime)) })()
	buffer, records := make([]byte, maxDatagramBytes), make([]record.Record, 1)
	for r := &records[0]; ; {
		n, sender, err := u.conn.ReadFromUDPAddrPort(buffer)
		if err != nil && ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		r.Key, r.Value, r.Time = sender.AppendTo(r.Key[:0]), buffer[:n], time.Now()
		q.Offer(records)
	}
}
