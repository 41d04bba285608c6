package dir

import (
	"sync"
	"time"
)

const (
	// These are how much is handed to the disk at once, with and without writers.
	politeBytes = 384 << 10
	boldBytes   = 2 << 20

	// A write counts as being under way until its commit has had time to follow it.
	commitTime = 2 * time.Millisecond
	writerLife = time.Second
	pause      = time.Millisecond

	// Readers are owed this many bytes for each one written, and stop giving way when the debt grows.
	readsPerWrite = 2
	maxOwedBytes  = 32 << 20
)

// courtesy makes a backlog's reads give way to writes. An acknowledgement takes several trips to the
// disk, and each waits behind the reads that are queued there. But a reader must also gain on the writers.
type courtesy struct {
	turn sync.Mutex // for polite reads, which go one submission at a time

	mu        sync.Mutex
	writing   int
	wroteAt   time.Time
	readers   int
	owedBytes int
}

// manner is how the next submission of reads should go.
type manner int

const (
	bold     manner = iota
	polite          // small, and in turn
	yielding        // that, and after a pause
)

// write runs a step of a flush.
func (c *courtesy) write(bytes int, step func() error) error {
	c.mu.Lock()
	if c.writing++; c.readers > 0 {
		c.owedBytes = min(c.owedBytes+readsPerWrite*bytes, 2*maxOwedBytes)
	}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.writing, c.wroteAt = c.writing-1, time.Now()
	}()
	return step()
}

// read calls submit, with how much it may read, until it reports that no more is left.
func (c *courtesy) read(submit func(maxBytes int) (bytes int, more bool)) {
	c.count(1, 0)
	defer c.count(-1, 0)
	var bytes int
	for more := true; more; c.count(0, bytes) {
		if c.manner(time.Now()) == bold {
			bytes, more = submit(boldBytes)
			continue
		}
		c.turn.Lock()
		if c.manner(time.Now()) == yielding {
			time.Sleep(pause)
		}
		bytes, more = submit(politeBytes)
		c.turn.Unlock()
	}
}

func (c *courtesy) count(readers, readBytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readers, c.owedBytes = c.readers+readers, max(0, c.owedBytes-readBytes)
}

func (c *courtesy) manner(now time.Time) manner {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch quiet := now.Sub(c.wroteAt); {
	case c.writing == 0 && quiet > writerLife, c.owedBytes > maxOwedBytes:
		return bold
	case c.writing == 0 && quiet > commitTime:
		return polite
	}
	return yielding
}
