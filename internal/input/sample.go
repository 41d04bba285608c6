package input

import (
	"bytes"
	"errors"
	"io"
	"time"
)

const (
	bufferBytes = 64 << 10
	sampleBytes = 1 << 20

	// samplePatience bounds the wait for a sample, so that a live pipe's first
	// lines are sent without waiting for later ones.
	samplePatience = 250 * time.Millisecond
)

// A sample is the start of the input.
type sample struct {
	data  []byte
	whole bool // nothing follows
}

// lines is the sample without a last line that may be cut short.
func (s sample) lines() []byte {
	end := bytes.LastIndexAny(s.data, "\r\n")
	if s.whole || end < 0 {
		return s.data
	}
	return s.data[:end+1]
}

// readAhead samples up to size bytes of r. The reader it returns gives all of
// r, the sample and any error included. Only a live sample depends on timing.
func readAhead(r io.Reader, size int, live bool) (sample, io.Reader) {
	data := make([]byte, 0, size)
	deadline := time.Now().Add(samplePatience)
	for len(data) < size {
		var impatient <-chan time.Time
		if live && bytes.IndexByte(data, '\n') >= 0 {
			impatient = time.After(time.Until(deadline))
		}
		read := startRead(r, data[len(data):size])
		select {
		case <-read.done:
		case <-impatient:
			return sample{data: data}, io.MultiReader(bytes.NewReader(data), read)
		}
		data = data[:len(data)+len(read.data)]
		if read.err != nil {
			read.data = nil
			return sample{data, errors.Is(read.err, io.EOF)}, io.MultiReader(bytes.NewReader(data), read)
		}
	}
	return sample{data: data}, io.MultiReader(bytes.NewReader(data), r)
}

// A pendingRead is a Read in progress. As a reader, it gives that Read's
// result and then the rest of the source.
type pendingRead struct {
	source io.Reader
	done   chan struct{}
	data   []byte
	err    error
}

func startRead(r io.Reader, into []byte) *pendingRead {
	p := &pendingRead{source: r, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		n, err := r.Read(into)
		p.data, p.err = into[:n], err
	}()
	return p
}

func (p *pendingRead) Read(b []byte) (int, error) {
	<-p.done
	switch {
	case len(p.data) > 0:
		n := copy(b, p.data)
		p.data = p.data[n:]
		return n, nil
	case p.err != nil:
		return 0, p.err
	}
	return p.source.Read(b)
}
