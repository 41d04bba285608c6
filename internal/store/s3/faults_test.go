package s3_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/s3"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

const twoParts = 9 << 20

var slowDown = s3test.Refuse(http.StatusServiceUnavailable, "SlowDown")

func passingFaults(t *testing.T, server *s3test.Server) {
	p, data := newProxied(t, server), storetest.Noise(t, 300_000)
	faults := []s3test.Fault{slowDown, s3test.Break, s3test.LoseReply, s3test.Refuse(http.StatusInternalServerError, "InternalError")}

	allCame := p.suffer(anyRequest, append(faults, s3test.Damage)...)
	check.OK(t, p.PutBuffers(t.Context(), "a/b", [][]byte{data[:5], data[5:]}))
	allCame()
	allCame = p.suffer(anyRequest, faults...)
	expectFile(t, p, "a/b", data)
	allCame()
	allCame = p.suffer(anyRequest, faults...)
	check.Same(t, "files", storetest.Sizes(t, p, "a"), map[string]int64{"a/b": int64(len(data))})
	allCame()
	allCame = p.suffer(anyRequest, append(faults, s3test.Swallow)...)
	check.OK(t, p.Delete(t.Context(), "a/b"))
	allCame()
	check.Same(t, "files", storetest.Sizes(t, p, "a"), map[string]int64{})
}

func lastingFaults(t *testing.T, server *s3test.Server) {
	p := newProxied(t, server)
	put := func(s *s3.Store) error { return s.PutBuffers(t.Context(), "a/b", [][]byte{[]byte("some bytes")}) }
	var requests atomic.Int32
	always := func(fault s3test.Fault) {
		requests.Store(0)
		p.proxy.Inject(func(*http.Request) s3test.Fault {
			requests.Add(1)
			return fault
		})
	}

	always(s3test.Refuse(http.StatusInsufficientStorage, "XMinioStorageFull"))
	check.Is(t, put(p.Store), store.ErrFull)
	check.Equal(t, "requests", requests.Load(), 1)
	always(s3test.Refuse(http.StatusForbidden, "QuotaExceeded"))
	check.Is(t, put(p.Store), store.ErrFull)
	always(s3test.Refuse(http.StatusForbidden, "AccessDenied"))
	expectError(t, put(p.Store), "they need s3:ListBucket")
	check.Equal(t, "requests", requests.Load(), 1)

	always(s3test.Refuse(http.StatusNotFound, "NoSuchBucket"))
	_, err := p.Open(t.Context(), "a/b", 0)
	check.Equal(t, "a missing bucket is a missing file", errors.Is(err, store.ErrNotFound), false)
	expectError(t, p.Delete(t.Context(), "a/b"), "has no bucket")

	always(slowDown)
	expectError(t, put(p.WithStallTimeout(500*time.Millisecond)), "tried 10 times")

	always(s3test.Swallow)
	_, readErr := p.hasty().ReadAt(t.Context(), "a/b", make([]byte, 1), 0)
	for _, err := range []error{put(p.hasty()), readErr, listError(t.Context(), p.hasty()), p.hasty().Delete(t.Context(), "a/b")} {
		expectError(t, err, "made no progress (tried 2 times)")
	}
}

func beginning(r *http.Request) bool { return r.URL.Query().Has("uploads") }
func lastPart(r *http.Request) bool  { return r.URL.Query().Get("partNumber") == "2" }
func completion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func multipartFaults(t *testing.T, server *s3test.Server) {
	p, data := newProxied(t, server), storetest.Noise(t, twoParts)
	for name, tc := range map[string]struct {
		step   func(*http.Request) bool
		faults []s3test.Fault
	}{
		"beginning": {beginning, []s3test.Fault{slowDown}},
		// The last Pass shows that the server refused the damage.
		"part":       {lastPart, []s3test.Fault{slowDown, s3test.Break, s3test.LoseReply, s3test.Damage, s3test.Pass}},
		"completion": {completion, []s3test.Fault{s3test.Refuse(http.StatusOK, "InternalError"), s3test.LoseReply, s3test.Pass}},
	} {
		allCame := p.suffer(tc.step, tc.faults...)
		check.OK(t, p.Put(t.Context(), name, storetest.Fill(data)))
		allCame()
		expectFile(t, p, name, data)
	}
}

func failedUploads(t *testing.T, server *s3test.Server) {
	p, data := newProxied(t, server), storetest.Noise(t, twoParts)
	unfinished := func() int {
		return len(check.Must(server.Client().ListMultipartUploads(t.Context(), p.bucket, "a/b", "", "", "", 10)).Uploads)
	}
	expectNothing := func() {
		t.Helper()
		check.Equal(t, "unfinished uploads", unfinished(), 0)
		check.Same(t, "files", storetest.Sizes(t, p, "a"), map[string]int64{})
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	check.Is(t, p.Put(ctx, "a/b", func(w io.Writer) error {
		check.Must(w.Write(data))
		check.Equal(t, "unfinished uploads", unfinished(), 1)
		cancel()
		return nil
	}), context.Canceled)
	expectNothing()

	check.Is(t, p.Put(t.Context(), "a/b", func(w io.Writer) error {
		check.Must(w.Write(data))
		return io.ErrNoProgress
	}), io.ErrNoProgress)
	expectNothing()

	// An endless writer is stopped, and one that ignores the error does not hide it.
	allCame := p.suffer(lastPart, s3test.Refuse(http.StatusBadRequest, "XMinioAdminBucketQuotaExceeded"))
	check.Is(t, p.Put(t.Context(), "a/b", func(w io.Writer) error {
		for {
			if _, err := w.Write(data); err != nil {
				return nil
			}
		}
	}), store.ErrFull)
	allCame()
	expectNothing()
}

func resumedReads(t *testing.T, server *s3test.Server) {
	p, data := newProxied(t, server), storetest.Noise(t, 200_000)
	check.OK(t, p.PutBuffers(t.Context(), "a/b", [][]byte{data}))

	// More breaks than there are tries: each follows some progress.
	allCame := p.suffer(anyRequest, slices.Repeat([]s3test.Fault{s3test.BreakAfter(10_001)}, 15)...)
	expectFile(t, p, "a/b", data)
	allCame()

	allCame = p.suffer(anyRequest, s3test.BreakAfter(0), s3test.BreakAfter(1), slowDown, s3test.StallAfter(70_000))
	got := make([]byte, len(data))
	n, err := p.ReadAt(t.Context(), "a/b", got, 77)
	check.Is(t, err, io.EOF)
	check.Equal(t, "the range reads back", bytes.Equal(got[:n], data[77:]), true)
	allCame()

	p.suffer(anyRequest, s3test.BreakAfter(10), s3test.Refuse(http.StatusNotFound, "NoSuchKey"))
	_, err = p.ReadAt(t.Context(), "a/b", got, 0)
	check.Is(t, err, store.ErrNotFound)
}

func slowReader(t *testing.T, server *s3test.Server) {
	const stallTimeout = time.Second
	p, data := newProxied(t, server), storetest.Noise(t, 1<<20)
	check.OK(t, p.PutBuffers(t.Context(), "a/b", [][]byte{data}))
	file := check.Must(p.WithStallTimeout(stallTimeout).Open(t.Context(), "a/b", 0))
	defer file.Close()
	check.Must(io.CopyN(io.Discard, file, 10))
	p.suffer(anyRequest, s3test.Refuse(http.StatusForbidden, "AccessDenied")) // were it to ask again
	time.Sleep(stallTimeout * 3 / 2)
	rest, err := io.ReadAll(file)
	check.OK(t, err)
	check.Equal(t, "the rest reads back", bytes.Equal(rest, data[10:]), true)
}

func ignoredRange(t *testing.T, server *s3test.Server) {
	p := newProxied(t, server)
	p.suffer(anyRequest, func(w http.ResponseWriter, _ *http.Request, _ func() *http.Response) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		_, _ = io.WriteString(w, "the whole file")
	})
	_, err := p.ReadAt(t.Context(), "a/b", make([]byte, 5), 4)
	expectError(t, err, "ignores the Range header")
}

// lateReader is a transport that, as net/http may, still has a body after it has failed the request.
type lateReader struct {
	http.Transport
	body io.Reader
}

func (l *lateReader) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodPut {
		return l.Transport.RoundTrip(r)
	}
	l.body = r.Body
	return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
}

func buffersComeBack(t *testing.T, server *s3test.Server) {
	options, transport := server.Options(), &lateReader{}
	options.Transport = transport
	s := check.Must(s3.Open(t.Context(), server.NewBucket(t), options))
	expectError(t, s.PutBuffers(t.Context(), "a/b", [][]byte{[]byte("reused")}), "denies access")
	n, err := transport.body.Read(make([]byte, 10))
	check.Equal(t, "bytes read late", n, 0)
	check.Is(t, err, io.ErrClosedPipe)
}
