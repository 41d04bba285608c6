package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	maxFailures = 10
	maxStalls   = 2
)

// tries counts an operation's failures since it last made progress. It keeps
// no deadline, so that a process that was frozen still gets its next try.
type tries struct {
	store            *Store
	failures, stalls int
}

// outOfTriesError is the last of an operation's failures.
type outOfTriesError struct {
	error
	tries int
}

func (e *outOfTriesError) Unwrap() error { return e.error }

func (s *Store) tries() *tries { return &tries{store: s} }

// retry runs a request until it succeeds, is refused for good or is out of tries.
func (s *Store) retry(ctx context.Context, request func(context.Context) error) error {
	return s.tries().run(ctx, request)
}

func (t *tries) reset() { t.failures, t.stalls = 0, 0 }

func (t *tries) run(ctx context.Context, request func(context.Context) error) error {
	for {
		err := request(withPatience(ctx, t.store.stallTimeout<<t.stalls))
		if err == nil {
			return nil
		}
		if err := t.pause(ctx, err); err != nil {
			return err
		}
	}
}

// pause waits for the next try after a failure, or returns why there is none.
func (t *tries) pause(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !transient(failure) {
		return failure
	}
	if t.failures++; errors.Is(failure, errStalled) {
		t.stalls++
	}
	if t.failures >= maxFailures || t.stalls >= maxStalls {
		return &outOfTriesError{failure, t.failures}
	}
	if expired(failure) {
		t.store.credentials.Expire()
	}
	select {
	case <-time.After(backoff(t.failures, t.store.stallTimeout, rand.Float64())):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// backoff doubles with each failure, up to half the stall timeout. jitter, from
// 0 to 1, keeps brokers that were throttled together from returning together.
func backoff(failures int, stallTimeout time.Duration, jitter float64) time.Duration {
	ceiling := min(stallTimeout/256<<failures, stallTimeout/2)
	return time.Duration(float64(ceiling) * (1 + jitter) / 2)
}

// transient reports whether the same request might succeed later.
func transient(err error) bool {
	r := refusal(err)
	switch {
	case r.Code == "" && r.StatusCode == 0:
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !untrusted && !errors.Is(err, http.ErrSchemeMismatch) && !errors.Is(err, errRangeIgnored)
	case full(r), r.StatusCode == http.StatusNotImplemented:
		return false
	case r.StatusCode >= http.StatusInternalServerError, r.StatusCode == http.StatusTooManyRequests, r.StatusCode == http.StatusRequestTimeout:
		return true
	}
	switch r.Code {
	case "SlowDown", "InternalError", "ServiceUnavailable", // completing an upload reports these inside a 200
		"RequestTimeout", "OperationAborted",
		"BadDigest", "XAmzContentChecksumMismatch", "IncompleteBody": // damaged on the way
		return true
	}
	return expired(err)
}

func expired(err error) bool {
	code := refusal(err).Code
	return code == "ExpiredToken" || code == "TokenRefreshRequired"
}
