package postgres

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
)

func noticesReachOthers(t *testing.T, url string) {
	a, b := open(t, url), open(t, url)
	heardByA, heardByB := make(chan string, 16), make(chan string, 16)
	defer a.Listen(func(notice []byte) { heardByA <- string(notice) })()
	defer b.Listen(func(notice []byte) { heardByB <- string(notice) })()
	b.Listen(func([]byte) { t.Error("a stopped listener was called") })()

	sent := []string{"", "any \x00 bytes \xff", strings.Repeat("a", catalog.MaxNoticeBytes), strings.Repeat("b", catalog.MaxNoticeBytes)}
	a.Announce(bytes.Repeat([]byte("too large"), catalog.MaxNoticeBytes))
	for _, notice := range sent {
		a.Announce([]byte(notice))
	}
	next := func(heard chan string) string {
		check.Eventually(t, "a notice arrives", func() bool { return len(heard) > 0 })
		return <-heard
	}
	for _, notice := range sent {
		check.Equal(t, "notice", next(heardByB), notice)
	}
	// PostgreSQL keeps the order, so an echo would come first.
	b.Announce([]byte("reply"))
	check.Equal(t, "first notice heard by the sender", next(heardByA), "reply")
}

func TestWaitingNoticesAreCoalescedAndBounded(t *testing.T) {
	from, to := newNotices(), newNotices()
	var want, got []string
	for i := range 3 * maxWaitingNotices {
		notice := strings.Repeat("-", 100) + strconv.Itoa(i)
		from.add(notice)
		from.add(notice)
		want = append(want, notice)
	}
	handle := func(notice []byte) { got = append(got, string(notice)) }
	to.handlers[&handle] = struct{}{}
	payloads := from.takePayloads()
	for _, payload := range payloads {
		check.Equal(t, "the payload fits", len(payload) <= maxPayloadBytes, true)
		to.deliver(payload)
	}
	check.Same(t, "notices", got, want[len(want)-maxWaitingNotices:])
	check.Equal(t, "payloads", len(payloads), 5)
}
