package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"

	"github.com/penstock-io/penstock/internal/registry/schema"
)

// ContentType is that of Confluent's API.
const ContentType = "application/vnd.schemaregistry.v1+json"

const (
	requestTimeout = 10 * time.Second
	resolveTimeout = 30 * time.Second // for a schema and all its references
	maxReplyBytes  = 16 << 20
	maxConnections = 8

	// missingFor is how long an id is taken not to exist, so that a run of
	// messages that have it costs one request and not one each.
	missingFor = time.Second
	// The cache starts afresh at maxCacheBytes.
	maxCacheBytes = 32 << 20
	bytesPerKey   = 256
)

// Remote is another registry, reached by Confluent's API.
type Remote struct {
	base    string
	user    *url.Userinfo
	client  *http.Client
	flights singleflight.Group

	mu         sync.Mutex
	cache      map[Key]answer
	cacheBytes int
}

// answer is what a registry said of a key.
type answer struct {
	source schema.Source
	err    error
	at     time.Time
}

// NewRemote makes no request. The URL may have a user and password, for basic authentication.
func NewRemote(address string) (*Remote, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("a registry's URL must be like https://HOST:PORT or https://USER:PASSWORD@HOST/PATH")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = maxConnections, maxConnections
	r := &Remote{user: u.User, cache: map[Key]answer{}, client: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	u.User = nil
	r.base = strings.TrimRight(u.String(), "/")
	return r, nil
}

// String returns the URL without its credentials.
func (r *Remote) String() string { return r.base }

// Close ends idle connections.
func (r *Remote) Close() { r.client.CloseIdleConnections() }

// Resolve implements Source. It caches what it finds, and asks once for those who want the same key.
func (r *Remote) Resolve(ctx context.Context, key Key) (schema.Source, error) {
	r.mu.Lock()
	a, ok := r.cache[key]
	r.mu.Unlock()
	if ok && (a.err == nil || time.Since(a.at) < missingFor) {
		return a.source, a.err
	}
	// The request outlives a caller who gives up, for the others' sake, but not resolveTimeout.
	flight := r.flights.DoChan(key.String(), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resolveTimeout)
		defer cancel()
		source, err := r.fetch(ctx, key)
		if err == nil || errors.Is(err, ErrSchemaNotFound) || errors.Is(err, schema.ErrInvalid) {
			r.remember(key, answer{source, err, time.Now()})
		}
		return source, err
	})
	select {
	case result := <-flight:
		return result.Val.(schema.Source), result.Err
	case <-ctx.Done():
		return schema.Source{}, ctx.Err()
	}
}

func (r *Remote) remember(key Key, a answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	size := bytesPerKey + a.source.Bytes()
	if r.cacheBytes += size; r.cacheBytes > maxCacheBytes {
		clear(r.cache)
		r.cacheBytes = size
	}
	r.cache[key] = a
}

func (r *Remote) fetch(ctx context.Context, key Key) (schema.Source, error) {
	byGUID := key.ID == 0 && key.GUID != uuid.Nil
	path := "/schemas/ids/"
	if byGUID {
		path = "/schemas/guids/"
	} else if key.ID < 1 {
		return schema.Source{}, ErrSchemaNotFound.Errorf("Schema %v not found", key)
	}
	e, err := r.entry(ctx, path+key.String())
	if refusal, ok := errors.AsType[*Error](err); ok && byGUID && refusal.Code.Status() == http.StatusNotFound {
		err = ErrSchemaNotFound.Errorf("Schema %v not found", key) // an older registry lacks the route
	}
	if err != nil {
		return schema.Source{}, err
	}
	return gather(e.Definition, func(ref Reference) (Definition, error) {
		e, err := r.entry(ctx, versionPath(Place{ref.Subject, ref.Version}))
		return e.Definition, err
	})
}

func versionPath(p Place) string {
	return fmt.Sprintf("/subjects/%s/versions/%d?deleted=true", url.PathEscape(p.Subject), p.Version)
}

func (r *Remote) entry(ctx context.Context, path string) (e Entry, err error) {
	if err = r.call(ctx, http.MethodGet, path, nil, &e); err == nil && e.Text == "" {
		err = fmt.Errorf("registry %v: GET %s: the reply has no schema", r, path)
	}
	e.Format = cmp.Or(e.Format, schema.FormatAvro)
	return e, err
}

// call returns an error that wraps an *Error if the registry refused.
func (r *Remote) call(ctx context.Context, method, path string, request, reply any) error {
	if err := r.exchange(ctx, method, path, request, reply); err != nil {
		return fmt.Errorf("registry %v: %s %s: %w", r, method, path, err)
	}
	return nil
}

func (r *Remote) exchange(ctx context.Context, method, path string, request, reply any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, r.base+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", ContentType+", application/json")
	req.Header.Set("Content-Type", ContentType)
	if password, _ := r.user.Password(); r.user != nil {
		req.SetBasicAuth(r.user.Username(), password)
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // which would repeat the URL
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return err
	case len(data) > maxReplyBytes:
		return fmt.Errorf("%w: the reply is over %d bytes", schema.ErrInvalid, maxReplyBytes)
	case resp.StatusCode != http.StatusOK:
		var refusal Error
		if json.Unmarshal(data, &refusal) != nil || refusal.Code.Status() != resp.StatusCode {
			return Code(resp.StatusCode).Errorf("%s", resp.Status)
		}
		return refusal.Code.Errorf("%.1000s", refusal.Message)
	}
	return json.Unmarshal(data, reply)
}
