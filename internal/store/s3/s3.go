// Package s3 keeps the store in a bucket of Amazon S3, or of a server that
// speaks its protocol and is as consistent: whatever it has acknowledged, every
// later read and listing must show.
//
// Each upload carries a CRC-32C, so the server refuses one that arrives
// damaged. Requests that are throttled, broken or stalled are tried again, for
// some seconds in all. A crash can leave the parts of an unfinished upload,
// which no listing shows and the bucket's lifecycle rule must expire.
package s3

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/penstock-io/penstock/internal/store"
)

const (
	scheme              = "s3://"
	defaultStallTimeout = 3 * time.Second
)

// Options says how to reach a bucket. What is left empty comes from the
// standard AWS variables, shared files and roles.
type Options struct {
	// Endpoint is a URL such as http://127.0.0.1:9000.
	Endpoint string
	Region   string

	AccessKey, SecretKey, SessionToken string

	Transport http.RoundTripper
	// StallTimeout is how long a request may make no progress; three seconds
	// when zero. A stalled request gets one more try, with twice as long.
	StallTimeout time.Duration
}

// Store implements store.Objects.
type Store struct {
	client         *minio.Core
	credentials    *credentials.Credentials
	bucket, prefix string
	encryption     encrypt.ServerSide // nil leaves it to the bucket
	settings       settings
	stallTimeout   time.Duration
}

var _ store.Objects = (*Store)(nil)

// IsURL reports whether a store's location names a bucket and not a directory.
func IsURL(location string) bool { return strings.HasPrefix(location, scheme) }

// Open opens s3://BUCKET/PREFIX, and checks that the bucket exists and can be listed.
// The URL may end in ?sse=s3, ?sse=kms or ?sse=kms&kms-key=KEY, for server-side encryption.
func Open(ctx context.Context, url string, options Options) (*Store, error) {
	s := &Store{stallTimeout: cmp.Or(options.StallTimeout, defaultStallTimeout)}
	url, query, _ := strings.Cut(url, "?")
	var err error
	if s.bucket, s.prefix, err = parseURL(url); err != nil {
		return nil, err
	}
	if s.encryption, err = parseEncryption(query); err != nil {
		return nil, fmt.Errorf("open %s: %w", s, err)
	}
	if err := s.connect(options); err != nil {
		return nil, fmt.Errorf("open %s: %w", s, err)
	}
	err = s.retry(ctx, func(ctx context.Context) error {
		for object := range s.objects(ctx, s.prefix, "", 1) {
			return object.Err
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, s.explain("open", "", err)
	}
	return s, nil
}

// parseURL returns a prefix that is empty or ends in a slash.
func parseURL(url string) (bucket, prefix string, _ error) {
	rest, found := strings.CutPrefix(url, scheme)
	bucket, prefix, _ = strings.Cut(rest, "/")
	prefix = strings.TrimRight(prefix, "/")
	if !found || s3utils.CheckValidBucketNameStrict(bucket) != nil || prefix != path.Clean("/" + prefix)[1:] || strings.ContainsAny(prefix, "?#") {
		return "", "", fmt.Errorf("%q is not of the form s3://BUCKET or s3://BUCKET/PREFIX", url)
	}
	if prefix != "" {
		prefix += "/"
	}
	return bucket, prefix, nil
}

func (s *Store) connect(options Options) (err error) {
	if s.settings, err = resolve(options); err != nil {
		return err
	}
	if options.Transport == nil {
		options.Transport = newTransport()
	}
	s.credentials = credentials.New(sourced{s.settings.provider, s.settings.source})
	s.client, err = minio.NewCore(s.settings.endpoint.Host, &minio.Options{
		Creds:      s.credentials,
		Secure:     s.settings.endpoint.Scheme == "https",
		Region:     s.settings.region,
		Transport:  watched{options.Transport},
		MaxRetries: 1, // the library's own retries know nothing of stalls or of resuming
	})
	if err != nil {
		return err
	}
	s.client.SetS3EnableDualstack(s.settings.dualStack)
	return nil
}

func (s *Store) String() string { return s.url("") }

func (s *Store) url(name string) string {
	return strings.TrimSuffix(scheme+s.bucket+"/"+s.prefix+name, "/")
}

// Sealed implements store.Store. What the server encrypts, it also decrypts for whoever may read it.
func (s *Store) Sealed() bool { return false }

// Space implements store.Store. S3 tells of a limit only by refusing a write.
func (s *Store) Space() (store.Space, error) { return store.Space{}, nil }

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, name string) error {
	err := s.retry(ctx, func(ctx context.Context) error {
		return s.client.RemoveObject(ctx, s.bucket, s.prefix+name, minio.RemoveObjectOptions{})
	})
	if refusal(err).Code == minio.NoSuchKey { // S3 itself reports success
		return nil
	}
	return s.explain("delete", name, err)
}

// List implements store.Store. After a failure it goes on from the last key it yielded.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	prefix := s.prefix
	if folder != "" {
		prefix += folder + "/"
	}
	return func(yield func(store.Info, error) bool) {
		var after string
		tries := s.tries()
		err := tries.run(ctx, func(ctx context.Context) error {
			for object := range s.objects(ctx, prefix, after, 0) {
				if object.Err != nil {
					return object.Err
				}
				if strings.HasSuffix(object.Key, "/") {
					continue
				}
				after = object.Key
				tries.reset()
				if !yield(store.Info{Name: strings.TrimPrefix(object.Key, s.prefix), Size: object.Size}, nil) {
					return nil
				}
			}
			return ctx.Err() // the library ends a cancelled listing as if it were complete
		})
		if err != nil {
			yield(store.Info{}, s.explain("list", folder, err))
		}
	}
}

// objects follows continuation tokens through the pages of a listing, whose keys come in order.
func (s *Store) objects(ctx context.Context, prefix, after string, pageSize int) iter.Seq[minio.ObjectInfo] {
	return s.client.ListObjectsIter(ctx, s.bucket,
		minio.ListObjectsOptions{Prefix: prefix, StartAfter: after, MaxKeys: pageSize, FetchOwner: new(false)})
}
