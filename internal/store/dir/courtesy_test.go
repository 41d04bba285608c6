package dir

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
)

func TestReadsGiveWayToWrites(t *testing.T) {
	var c courtesy
	check.Equal(t, "with no writer", c.manner(time.Now()), bold)
	check.OK(t, c.write(1<<30, func() error {
		check.Equal(t, "during a write, however long", c.manner(time.Now().Add(time.Hour)), yielding)
		return nil
	}))
	check.Equal(t, "during its commit", c.manner(c.wroteAt.Add(commitTime/2)), yielding)
	check.Equal(t, "between writes", c.manner(c.wroteAt.Add(writerLife/2)), polite)
	check.Equal(t, "long after", c.manner(c.wroteAt.Add(2*writerLife)), bold)
}

func TestAReaderGainsOnBusyWriters(t *testing.T) {
	const flushBytes, backlogBytes = 500 << 10, 200 << 20 // a flush is more than a polite read
	var c courtesy
	var read, written int
	c.read(func(maxBytes int) (int, bool) {
		check.OK(t, c.write(flushBytes, func() error { return nil }))
		read, written = read+maxBytes, written+flushBytes
		return maxBytes, read < backlogBytes
	})
	if read < written*3/2 {
		t.Errorf("%d bytes were read while %d were written", read, written)
	}
}
