package s3_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/s3"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// One server has all these tests, since it is slow to start.
func TestStore(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t, 1)
	t.Run("contract", func(t *testing.T) {
		storetest.Contract(t, func(t *testing.T) store.Store { return server.NewStore(t) })
	})
	var tests sync.WaitGroup // they mostly wait, and t.Parallel would run only one for each core
	defer tests.Wait()
	for name, test := range map[string]func(*testing.T, *s3test.Server){
		"a bad start is explained":           badStarts,
		"prefixes keep stores apart":         prefixes,
		"a listing spans pages and breaks":   longListing,
		"a cancelled listing is an error":    cancelledListing,
		"a passing fault is survived":        passingFaults,
		"a lasting fault is reported":        lastingFaults,
		"each step of an upload is retried":  multipartFaults,
		"a failed upload leaves no parts":    failedUploads,
		"a read resumes where it broke":      resumedReads,
		"a slow reader is not a stall":       slowReader,
		"a range that is ignored is refused": ignoredRange,
		"buffers are free once a put ends":   buffersComeBack,
		"the server encrypts when asked to":  serverSideEncryption,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, server) }) })
	}
}

// proxied is a store behind a proxy.
type proxied struct {
	*s3.Store
	t      *testing.T
	proxy  *s3test.Proxy
	bucket string
}

func newProxied(t *testing.T, server *s3test.Server) *proxied {
	proxy, url := server.NewProxy(t), server.NewBucket(t)
	opened, err := s3.Open(t.Context(), url, proxy.Options())
	check.OK(t, err)
	return &proxied{opened, t, proxy, strings.TrimPrefix(url, "s3://")}
}

// hasty returns the same store with a short stall timeout, and so short pauses.
func (p *proxied) hasty() *s3.Store { return p.WithStallTimeout(50 * time.Millisecond) }

// suffer gives these fates to the next requests that match, and returns a check that they all came.
func (p *proxied) suffer(matches func(*http.Request) bool, faults ...s3test.Fault) (allCame func()) {
	var mu sync.Mutex
	p.proxy.Inject(func(r *http.Request) (next s3test.Fault) {
		mu.Lock()
		defer mu.Unlock()
		if len(faults) > 0 && matches(r) {
			next, faults = faults[0], faults[1:]
		}
		return next
	})
	return func() {
		p.t.Helper()
		mu.Lock()
		defer mu.Unlock()
		check.Equal(p.t, "faults that never fired", len(faults), 0)
	}
}

func anyRequest(*http.Request) bool { return true }

func expectFile(t *testing.T, s store.Store, name string, want []byte) {
	t.Helper()
	check.Equal(t, name+" reads back", bytes.Equal(storetest.ReadAll(t, s, name, 0), want), true)
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got error %v, want one line with %q", err, text)
	}
}

func badStarts(t *testing.T, server *s3test.Server) {
	bucket := server.NewBucket(t)
	for _, tc := range []struct {
		url    string
		change func(*s3.Options)
		want   string
	}{
		{"s3://missing/a", func(*s3.Options) {}, "open s3://missing/a: " + server.Addr() + " has no bucket missing; create it"},
		{bucket, func(o *s3.Options) { o.AccessKey = "mistyped" }, "rejects the credentials from the store's options (InvalidAccessKeyId)"},
		{bucket, func(o *s3.Options) { o.SecretKey = "mistyped" }, "rejects the credentials from the store's options (SignatureDoesNotMatch)"},
		{bucket, func(o *s3.Options) { o.SecretKey = "" }, "both an access key and a secret key"},
		{bucket, func(o *s3.Options) { o.Endpoint = server.Addr() }, "https://HOST[:PORT]"},
		{bucket, func(o *s3.Options) { o.Endpoint = "https://" + server.Addr() }, "HTTP response to HTTPS client"},
		{"s3://", func(*s3.Options) {}, "s3://BUCKET/PREFIX"},
		{bucket + "/a/../b", func(*s3.Options) {}, "s3://BUCKET/PREFIX"},
		{bucket + "/a?region=b", func(*s3.Options) {}, "s3://BUCKET/PREFIX"},
	} {
		options := server.Options()
		tc.change(&options)
		_, err := s3.Open(t.Context(), tc.url, options)
		expectError(t, err, tc.want)
	}
}

func prefixes(t *testing.T, server *s3test.Server) {
	bucket := server.NewBucket(t)
	all := []string{"", "/log", "/log/log/", "/a b+c"}
	for i, prefix := range all {
		s := check.Must(s3.Open(t.Context(), bucket+prefix, server.Options()))
		check.OK(t, s.PutBuffers(t.Context(), "log/a", [][]byte{make([]byte, i)}))
	}
	for i, prefix := range all {
		s := check.Must(s3.Open(t.Context(), bucket+prefix, server.Options()))
		check.Equal(t, "name", s.String(), strings.TrimSuffix(bucket+prefix, "/"))
		check.Same(t, "files of "+s.String(), storetest.Sizes(t, s, "log"), map[string]int64{"log/a": int64(i)})
	}
}

func longListing(t *testing.T, server *s3test.Server) {
	const count = 1010 // a page has 1,000
	p := newProxied(t, server)
	var puts errgroup.Group
	puts.SetLimit(16)
	for i := range count {
		puts.Go(func() error { return p.PutBuffers(t.Context(), fmt.Sprintf("a/%04d", i), nil) })
	}
	check.OK(t, puts.Wait())
	laterPage := func(r *http.Request) bool {
		return r.URL.Query().Has("continuation-token") || r.URL.Query().Has("start-after")
	}
	for _, faults := range [][]s3test.Fault{{s3test.Pass}, {slowDown, s3test.BreakAfter(500)}} {
		allCame, listed := p.suffer(laterPage, faults...), 0
		for info, err := range p.List(t.Context(), "a") {
			check.OK(t, err)
			check.Equal(t, "name", info.Name, fmt.Sprintf("a/%04d", listed))
			listed++
		}
		check.Equal(t, "files", listed, count)
		allCame()
	}
}

func cancelledListing(t *testing.T, server *s3test.Server) {
	s := server.NewStore(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check.Is(t, listError(ctx, s), context.Canceled)
}

func listError(ctx context.Context, s store.Store) error {
	for _, err := range s.List(ctx, "a") {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestDrivesAreRemovedFromAnErasureCodedSet(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t, 4)
	s, data := server.NewStore(t), storetest.Noise(t, 1<<20)
	check.OK(t, s.PutBuffers(t.Context(), "a/before", [][]byte{data}))

	server.RemoveDrive(0)
	check.OK(t, s.PutBuffers(t.Context(), "a/after", [][]byte{data}))
	expectFile(t, s, "a/after", data)
	check.Equal(t, "files", len(storetest.Sizes(t, s, "a")), 2)

	server.RemoveDrive(1)
	expectFile(t, s, "a/before", data)
	if err := s.WithStallTimeout(50*time.Millisecond).PutBuffers(t.Context(), "a/unsafe", [][]byte{data}); err == nil {
		t.Error("a write was acknowledged with half of the drives gone")
	}
}
