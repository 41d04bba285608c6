package bench

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
)

// keyedSpread is how many partitions share a keyed request's bytes.
const keyedSpread = 48

// prebuilt is what a run needs to send one batch again and again over bare
// connections. A client library spends more CPU on a message than a broker
// does, so on a small machine only this shows what the broker can do.
type prebuilt struct {
	batch     batch.Batch
	spread    int
	leaders   map[string][]int32 // partitions by address
	producers []int64            // ids, or -1
}

func (r *run) prebuild(ctx context.Context, client *kgo.Client) (p *prebuilt, err error) {
	p = &prebuilt{spread: 1, leaders: map[string][]int32{}}
	if r.Keyed {
		p.spread = keyedSpread
	}
	const recordOverheadBytes = 12
	records := make([]batch.Record, max(1, (r.BatchBytes/int64(p.spread)-batch.HeaderBytes)/(r.MessageBytes+recordOverheadBytes)))
	for i := range records {
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, r.MessageBytes)}
		r.messages.fill(records[i].Value, stamp{sequence: int64(i)})
	}
	codec := batch.Codec(slices.Index([]string{"none", "gzip", "snappy", "lz4", "zstd"}, r.Codec))
	var built buffer.Growing
	defer built.Release()
	if p.batch, err = batch.Build(batch.Anonymous, records...).Rebuild(&built, codec, math.MaxInt32, nil); err != nil {
		return nil, err
	}
	p.batch = slices.Clone(p.batch)

	metadata, err := kadm.NewClient(client).Metadata(ctx, r.topic)
	for _, b := range metadata.Brokers {
		addr := net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		for _, partition := range metadata.Topics[r.topic].Partitions.Sorted() {
			if partition.Leader == b.NodeID {
				p.leaders[addr] = append(p.leaders[addr], partition.Partition)
			}
		}
	}
	for len(p.producers) < r.Producers && err == nil {
		id := int64(-1)
		if r.Idempotent {
			id, err = producerID(ctx, client)
		}
		p.producers = append(p.producers, id)
	}
	return p, err
}

func producerID(ctx context.Context, client *kgo.Client) (int64, error) {
	for deadline := time.Now().Add(stallLimit); ; {
		resp, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, client)
		if err != nil {
			return 0, err
		}
		if err = kerr.ErrorForCode(resp.ErrorCode); !kerr.IsRetriable(err) || time.Now().After(deadline) {
			return resp.ProducerID, err
		}
		if err := pause(ctx, 10*pollInterval); err != nil {
			return 0, err
		}
	}
}

// wire is a connection to one broker. It is closed when its context ends.
type wire struct {
	net.Conn
	reply []byte
}

func (r *run) dialWire(ctx context.Context, addr string) (*wire, error) {
	conn, err := r.Login.DialKafka(ctx, addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &wire{Conn: conn}, nil
}

func encodeRequest(req kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("penstock-bench")).AppendRequest(nil, req, 0)
}

// receive reads a reply of a version that is not flexible. It lasts until the next.
func (w *wire) receive(resp kmsg.Response) error {
	var sizeAndID [8]byte
	if err := w.SetDeadline(time.Now().Add(stallLimit)); err != nil {
		return err
	}
	if _, err := io.ReadFull(w, sizeAndID[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(sizeAndID[:])) - 4
	if size < 0 || size > fetchBytes+2*maxBatchBytes {
		return fmt.Errorf("%s sent a reply of %d bytes", w.RemoteAddr(), size)
	}
	w.reply = slices.Grow(w.reply[:0], size)[:size]
	if _, err := io.ReadFull(w, w.reply); err != nil {
		return err
	}
	return resp.ReadFrom(w.reply)
}
