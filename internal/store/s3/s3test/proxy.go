package s3test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/penstock-io/penstock/internal/store/s3"
)

// Fault is what a proxy does with one request. forward has the server carry it out.
type Fault func(w http.ResponseWriter, r *http.Request, forward func() *http.Response)

// Proxy passes requests to a server, except as its faults decide.
type Proxy struct {
	server    *Server
	front     *httptest.Server
	transport http.Transport
	choose    atomic.Pointer[func(*http.Request) Fault]
}

// NewProxy runs a proxy on loopback until the test ends. It has no faults until they are asked for.
func (s *Server) NewProxy(t testing.TB) *Proxy {
	p := &Proxy{server: s, transport: http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}}
	p.front = httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		p.front.CloseClientConnections()
		p.front.Close()
		p.transport.CloseIdleConnections()
	})
	return p
}

// Options returns what s3.Open needs to reach the server through the proxy.
func (p *Proxy) Options() s3.Options {
	options := p.server.Options()
	options.Endpoint = p.front.URL
	return options
}

// Inject makes choose decide the fate of each request. A nil fault is none.
func (p *Proxy) Inject(choose func(*http.Request) Fault) { p.choose.Store(&choose) }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	var fault Fault
	if choose := p.choose.Load(); choose != nil && *choose != nil {
		fault = (*choose)(r)
	}
	if fault == nil {
		fault = Pass
	}
	fault(w, r, func() *http.Response {
		onward := r.Clone(r.Context()) // with the Host that was signed
		onward.RequestURI, onward.URL.Scheme, onward.URL.Host = "", "http", p.server.addr
		response, err := p.transport.RoundTrip(onward)
		if err != nil {
			hangUp()
		}
		return response
	})
}

func hangUp() { panic(http.ErrAbortHandler) }

// relay sends up to limit bytes of a reply, and reports whether that was all of it.
func relay(w http.ResponseWriter, forward func() *http.Response, limit int64) (whole bool) {
	response := forward()
	defer response.Body.Close()
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	n, err := io.Copy(w, io.LimitReader(response.Body, limit))
	if err == nil && n < limit {
		return true
	}
	_ = http.NewResponseController(w).Flush()
	return false
}

// Pass is no fault.
func Pass(w http.ResponseWriter, _ *http.Request, forward func() *http.Response) {
	if !relay(w, forward, 1<<62) {
		hangUp()
	}
}

// Refuse answers with one of S3's errors.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ func() *http.Response) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
	}
}

// Break closes the connection without reading the request's body.
func Break(http.ResponseWriter, *http.Request, func() *http.Response) { hangUp() }

// LoseReply closes the connection once the request has been carried out.
func LoseReply(_ http.ResponseWriter, _ *http.Request, forward func() *http.Response) {
	response := forward()
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	hangUp()
}

// Swallow takes the request and never answers.
func Swallow(_ http.ResponseWriter, r *http.Request, _ func() *http.Response) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
	hangUp()
}

// BreakAfter closes the connection after that much of a reply's body.
func BreakAfter(bytes int64) Fault {
	return func(w http.ResponseWriter, _ *http.Request, forward func() *http.Response) {
		if !relay(w, forward, bytes) {
			hangUp()
		}
	}
}

// StallAfter goes silent after that much of a reply's body.
func StallAfter(bytes int64) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward func() *http.Response) {
		if !relay(w, forward, bytes) {
			Swallow(w, r, nil)
		}
	}
}

// Damage flips a bit of the request's body.
func Damage(w http.ResponseWriter, r *http.Request, forward func() *http.Response) {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 {
		hangUp()
	}
	body[len(body)/2] ^= 1
	r.Body = io.NopCloser(bytes.NewReader(body))
	Pass(w, r, forward)
}
