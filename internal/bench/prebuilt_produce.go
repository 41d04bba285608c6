package bench

import (
	"context"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/batch"
)

// produceVersion is the last that is not flexible.
const produceVersion = 8

// producePrebuilt keeps a window of requests in flight to each broker until the duration is over.
func (r *run) producePrebuilt(ctx context.Context, producer int) error {
	all, ctx := errgroup.WithContext(ctx)
	var tallying sync.Mutex
	for addr, partitions := range r.prebuilt.leaders {
		conn, err := r.dialWire(ctx, addr)
		if err != nil {
			return err
		}
		// The reader holds one request's time, and the writer has sent one more before it waits here.
		inFlight := make(chan time.Duration, maxInFlight-2)
		all.Go(func() error {
			defer close(inFlight)
			s := sender{run: r, id: r.prebuilt.producers[producer], partitions: partitions, next: producer * len(partitions) / r.Producers}
			return s.send(ctx, conn, inFlight)
		})
		all.Go(func() error {
			for sent := range inFlight {
				messages, err := r.acknowledged(conn)
				if err != nil {
					return fmt.Errorf("produce to %s: %w", addr, err)
				}
				tallying.Lock()
				r.written[producer].addMany(messages, sent, r.now())
				tallying.Unlock()
			}
			return nil
		})
	}
	return all.Wait()
}

func (r *run) acknowledged(conn *wire) (messages int64, _ error) {
	resp := kmsg.ProduceResponse{Version: produceVersion}
	err := conn.receive(&resp)
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				return 0, kerr.ErrorForCode(p.ErrorCode)
			}
			messages += int64(r.prebuilt.batch.Count())
		}
	}
	return messages, err
}

// sender takes one broker's partitions in turn.
type sender struct {
	*run
	id         int64
	partitions []int32
	next       int
	sequences  map[int32]int32
}

func (s *sender) send(ctx context.Context, conn *wire, inFlight chan<- time.Duration) error {
	s.sequences = map[int32]int32{}
	spread := min(s.prebuilt.spread, len(s.partitions))
	var gap time.Duration
	if s.Rate > 0 {
		gap = time.Duration(spread*int(s.prebuilt.batch.Count())*s.Producers*len(s.prebuilt.leaders)) * time.Second / time.Duration(s.Rate)
	}
	for due := s.now(); max(due, s.now()) < s.Duration && !s.hasEnough(); due += gap {
		if wait := due - s.now(); wait > 0 && pause(ctx, wait) != nil {
			break
		}
		request, sent := s.request(spread), s.now()
		if _, err := request.WriteTo(conn.Conn); err != nil {
			return err
		}
		select {
		case inFlight <- sent:
		case <-ctx.Done():
		}
	}
	return nil
}

func (r *run) hasEnough() bool {
	return r.MaxBytes > 0 && r.written.count()*r.MessageBytes >= r.MaxBytes
}

// request shares the batch's records, and gives each partition a header of its own.
func (s *sender) request(spread int) net.Buffers {
	whole := s.prebuilt.batch
	start := encodeRequest(&kmsg.ProduceRequest{
		Version: produceVersion, Acks: -1, TimeoutMillis: int32(stallLimit.Milliseconds()), Topics: []kmsg.ProduceRequestTopic{{Topic: s.topic}},
	})
	kbin.AppendInt32(start[:len(start)-4], int32(spread))
	kbin.AppendInt32(start[:0], int32(len(start)-4+spread*(8+len(whole))))
	request := net.Buffers{start}
	for range spread {
		partition := s.partitions[s.next%len(s.partitions)]
		s.next++
		header := kbin.AppendInt32(kbin.AppendInt32(make([]byte, 0, 8+batch.HeaderBytes), partition), int32(len(whole)))
		if s.id < 0 {
			header = append(header, whole[:batch.HeaderBytes]...)
		} else {
			header = whole.AppendHeaderFrom(header, batch.Origin{ProducerID: s.id, Sequence: s.sequences[partition]})
			s.sequences[partition] = (s.sequences[partition] + whole.Count()) & math.MaxInt32
		}
		request = append(request, header, whole[batch.HeaderBytes:])
	}
	return request
}
