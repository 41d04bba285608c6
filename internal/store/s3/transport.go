package s3

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	maxIdleConnections = 64
	// S3 closes a connection that has been idle for about 20 seconds.
	idleTimeout = 15 * time.Second
	// The slowest that a server may store what it has received, before it answers.
	minStoredBytesPerSecond = 8 << 20
)

var errStalled = errors.New("the request made no progress")

// newTransport speaks HTTP/1.1 only: S3 is fastest over many connections.
func newTransport() http.RoundTripper {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}
}

type patienceKey struct{}

// withPatience says how long the requests made under a context may stand still.
func withPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

func patienceOf(ctx context.Context) time.Duration {
	if patience, set := ctx.Value(patienceKey{}).(time.Duration); set {
		return patience
	}
	return defaultStallTimeout
}

// watched cancels a request that stands still, however long a moving one takes.
// Time that the caller spends between two reads of the reply does not count.
type watched struct{ next http.RoundTripper }

func (w watched) RoundTrip(request *http.Request) (*http.Response, error) {
	patience := patienceOf(request.Context())
	ctx, cancel := context.WithCancelCause(request.Context())
	stall := func() { cancel(errStalled) }
	sending := time.AfterFunc(patience, stall)
	replied := make(chan struct{})
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = &watchedRequest{request.Body, request.ContentLength, 0, sending, patience, replied}
	}
	response, err := w.next.RoundTrip(request)
	close(replied)
	sending.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, stalledOr(ctx, err)
	}
	receiving := time.AfterFunc(patience, stall)
	receiving.Stop()
	response.Body = &watchedReply{response.Body, ctx, cancel, receiving, patience}
	return response, nil
}

func stalledOr(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

type watchedRequest struct {
	io.ReadCloser
	size, sent int64
	timer      *time.Timer
	patience   time.Duration
	replied    <-chan struct{}
}

func (r *watchedRequest) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	patience := r.patience
	if r.sent += int64(n); r.sent == r.size {
		patience += time.Duration(r.size/minStoredBytesPerSecond) * time.Second
	}
	r.timer.Reset(patience)
	select {
	case <-r.replied: // a server may answer before it has read everything
		r.timer.Stop()
	default:
	}
	return n, err
}

type watchedReply struct {
	body     io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
}

func (r *watchedReply) Read(p []byte) (int, error) {
	r.timer.Reset(r.patience)
	n, err := r.body.Read(p)
	r.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = stalledOr(r.ctx, err)
	}
	return n, err
}

func (r *watchedReply) Close() error {
	defer r.cancel(nil)
	return r.body.Close()
}
