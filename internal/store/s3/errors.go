package s3

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/penstock-io/penstock/internal/store"
)

var errNoCredentials = errors.New("cannot get credentials")

// refusal returns the server's answer in an error. It is zero if there was none.
func refusal(err error) minio.ErrorResponse {
	r, _ := errors.AsType[minio.ErrorResponse](err)
	return r
}

// full knows the codes of MinIO and Ceph; S3 itself has no limit.
func full(r minio.ErrorResponse) bool {
	switch r.Code {
	case "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded", "QuotaExceeded", "InsufficientCapacity":
		return true
	}
	return r.StatusCode == http.StatusInsufficientStorage
}

// explain turns the failure to do something to a file into one line for the operator.
func (s *Store) explain(action, name string, err error) error {
	if err == nil {
		return nil
	}
	if last, gaveUp := errors.AsType[*outOfTriesError](err); gaveUp {
		return fmt.Errorf("%s %s: %w (tried %d times)", action, s.url(name), s.diagnose(last.error), last.tries)
	}
	return fmt.Errorf("%s %s: %w", action, s.url(name), s.diagnose(err))
}

func (s *Store) diagnose(err error) error {
	r, host := refusal(err), s.settings.endpoint.Host
	switch r.Code {
	case "":
		if request, is := errors.AsType[*url.Error](err); is && !errors.Is(err, errNoCredentials) {
			return fmt.Errorf("reach %s: %w", host, request.Err) // without the long URL
		}
		return err
	case minio.NoSuchKey:
		return store.ErrNotFound
	case minio.NoSuchBucket:
		return fmt.Errorf("%s has no bucket %s; create it, or check AWS_ENDPOINT_URL_S3", host, s.bucket)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "ExpiredToken":
		return fmt.Errorf("%s rejects the credentials from %s (%s)", host, s.settings.source, r.Code)
	case minio.AccessDenied:
		return fmt.Errorf("%s denies access to the credentials from %s; they need s3:ListBucket, GetObject, PutObject, DeleteObject and AbortMultipartUpload",
			host, s.settings.source)
	case "RequestTimeTooSkewed":
		return fmt.Errorf("this machine's clock is too far from that of %s; set it right", host)
	case "PermanentRedirect", minio.AuthorizationHeaderMalformed, minio.InvalidRegion:
		if r.Region != "" {
			return fmt.Errorf("bucket %s is in region %s; set AWS_REGION to that", s.bucket, r.Region)
		}
	}
	// A proxy's answer may be a page of HTML.
	answer := fmt.Errorf("%s answers %s: %s", host, r.Code, strings.Join(strings.Fields(err.Error()), " "))
	if full(r) {
		return fmt.Errorf("%w: %w", store.ErrFull, answer)
	}
	return answer
}
