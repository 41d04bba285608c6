package httpapi

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// stallTimeout is how long a client may take to accept one piece of a result.
	stallTimeout = 30 * time.Second
	// lastWordsTimeout is how long it has for all the rest once its query has been stopped.
	lastWordsTimeout = time.Second
)

// stream sends a response in pieces, and gives up on a client that does not take them.
type stream struct {
	w           http.ResponseWriter
	control     *http.ResponseController
	contentType string
	patience    time.Duration // for each piece
	unwatch     func() bool
	started     bool  // whether the status has been sent
	err         error // of the write that failed

	mu    sync.Mutex
	final bool // whether the deadline may no longer be moved
}

// newStream returns a stream whose writes are cut short soon after ctx ends.
func newStream(ctx context.Context, w http.ResponseWriter, contentType string) *stream {
	s := &stream{w: w, control: http.NewResponseController(w), contentType: contentType, patience: stallTimeout}
	s.unwatch = context.AfterFunc(ctx, func() { s.allow(lastWordsTimeout, true) })
	return s
}

func (s *stream) allow(wait time.Duration, final bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.final {
		s.final = final
		_ = s.control.SetWriteDeadline(time.Now().Add(wait)) // a writer without deadlines has no socket to stall
	}
}

func (s *stream) send(data []byte) error {
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", s.contentType)
		s.w.Header().Set("Trailer", errorTrailer)
	}
	for piece := range slices.Chunk(data, 2*sendBytes) {
		s.allow(s.patience, false)
		if _, s.err = s.w.Write(piece); s.err != nil {
			return s.err
		}
	}
	s.err = s.control.Flush()
	return s.err
}

func (s *stream) Write(data []byte) (int, error) {
	if err := s.send(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// close leaves the server time to end the response, after which it clears the deadline.
func (s *stream) close() {
	s.unwatch()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.final = true
	_ = s.control.SetWriteDeadline(time.Now().Add(stallTimeout))
}
