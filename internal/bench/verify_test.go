package bench

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

func TestEveryChangedByteIsCaught(t *testing.T) {
	m := newMessages(128)
	message, want := make([]byte, m.size), stamp{7, 123456, 90 * time.Second}
	m.fill(message, want)
	check.Equal(t, "valid JSON", json.Valid(message), true)
	got, intact := m.check(message)
	check.Equal(t, "intact", intact, true)
	check.Equal(t, "stamp", got, want)
	for i := range message {
		message[i] ^= 1
		if _, intact := m.check(message); intact {
			t.Errorf("a change to byte %d passed", i)
		}
		message[i] ^= 1
	}
}

func TestRepeatedOrReorderedMessageIsCaught(t *testing.T) {
	v := verifier{newMessages(100), map[stream]int64{}}
	read := func(partition int32, sequence int64) error {
		record := &kgo.Record{Partition: partition, Value: make([]byte, 100)}
		v.messages.fill(record.Value, stamp{sequence: sequence})
		_, err := v.verify(record)
		return err
	}
	check.OK(t, read(0, 5))
	check.OK(t, read(1, 2))
	check.Is(t, read(0, 5), ErrVerification)
	check.Is(t, read(0, 4), ErrVerification)
}

func TestLostOrSwappedMessageIsCaught(t *testing.T) {
	r := &run{Config: Config{Copies: 1}, written: make(tallies, 1), read: make(tallies, 1)}
	r.written[0].add(stamp{sequence: 1}, time.Second)
	_, err := r.result()
	check.Is(t, err, ErrVerification)
	r.read[0].add(stamp{sequence: 2}, time.Second)
	_, err = r.result()
	check.Is(t, err, ErrVerification)
}

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	var h histogram
	for ms := range 10_000 {
		h.add(time.Duration(ms+1) * time.Millisecond)
	}
	for share, want := range map[float64]time.Duration{0.001: 10 * time.Millisecond, 0.5: 5 * time.Second, 0.99: 9900 * time.Millisecond} {
		if got := h.quantile(share); got > want || got < want*99/100 {
			t.Errorf("quantile %v: got %v, want %v", share, got, want)
		}
	}
	check.Equal(t, "max", h.latency().Max, 10_000)
}

// A cluster that stalls must not hide the wait of the messages behind the stall.
func TestLateMessageCountsFromWhenItWasDue(t *testing.T) {
	p := pacer{run: &run{Config: Config{Rate: 10, Producers: 1, Duration: time.Hour}, began: time.Now().Add(-time.Minute)}}
	sent, more := p.wait(t.Context(), 20)
	check.Equal(t, "more", more, true)
	check.Equal(t, "sent", sent, 2*time.Second)
}
