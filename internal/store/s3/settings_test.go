package s3

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
)

// WithStallTimeout returns the same store with another timeout.
func (s *Store) WithStallTimeout(timeout time.Duration) *Store {
	other := *s
	other.stallTimeout = timeout
	return &other
}

const (
	sharedConfig = `
[default]
region = eu-west-1
s3 =
  max_concurrent_requests = 4
[profile local]
region = eu-north-1
endpoint_url = http://127.0.0.1:3
[profile assuming]
role_arn = arn:aws:iam::1:role/a
[profile failing]
credential_process = false always
[profile serviced]
services = mine
`
	sharedCredentials = `
[local]
aws_access_key_id = from-file
aws_secret_access_key = secret
`
)

// Nothing here makes a request: only static credentials are ever retrieved.
func TestSettingsComeFromTheEnvironment(t *testing.T) {
	const keys = "AWS_ACCESS_KEY_ID=from-env AWS_SECRET_ACCESS_KEY=secret "
	for _, tc := range []struct {
		name    string
		options Options
		env     string
		want    string // the endpoint, the region and the access key; or the error
	}{
		{"options come first", Options{Endpoint: "http://127.0.0.1:9", Region: "r", AccessKey: "own", SecretKey: "s"},
			keys + "AWS_ENDPOINT_URL_S3=http://127.0.0.1:1 AWS_REGION=a", "127.0.0.1:9 r own"},
		{"variables come before a profile", Options{},
			keys + "AWS_PROFILE=local AWS_ENDPOINT_URL=http://127.0.0.1:2/ AWS_DEFAULT_REGION=b", "127.0.0.1:2 b from-env"},
		{"the more exact variable wins", Options{},
			keys + "AWS_ENDPOINT_URL_S3=http://127.0.0.1:1 AWS_ENDPOINT_URL=http://127.0.0.1:2 AWS_REGION=a AWS_DEFAULT_REGION=b", "127.0.0.1:1 a from-env"},
		{"a named profile has it all", Options{}, "AWS_PROFILE=local", "127.0.0.1:3 eu-north-1 from-file"},
		{"the default profile fills gaps", Options{}, keys + "AWS_ENDPOINT_URL=http://127.0.0.1:2", "127.0.0.1:2 eu-west-1 from-env"},
		{"half of a key", Options{}, "AWS_ACCESS_KEY_ID=a", "both an access key and a secret key"},
		{"no credentials", Options{}, "", "there are no credentials"},
		{"a mistyped profile", Options{}, "AWS_PROFILE=locl", "AWS_PROFILE names locl"},
		{"a role to assume", Options{}, "AWS_PROFILE=assuming", "assumes a role"},
		{"an endpoint that is not read", Options{}, keys + "AWS_PROFILE=serviced", "set AWS_ENDPOINT_URL_S3"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			setEnvironment(t, tc.env)
			s, err := resolve(tc.options)
			if err != nil {
				check.Equal(t, err.Error()+" has "+tc.want, strings.Contains(err.Error(), tc.want), true)
				return
			}
			key := check.Must(s.provider.RetrieveWithCredContext(nil)).AccessKeyID
			check.Equal(t, "settings", s.endpoint.Host+" "+s.region+" "+key, tc.want)
		})
	}
}

func TestFailingCredentialsAreNamed(t *testing.T) {
	setEnvironment(t, "AWS_PROFILE=failing")
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent unsigned") }))
	defer server.Close()
	_, err := Open(t.Context(), "s3://bucket", Options{Endpoint: server.URL, Region: "r", StallTimeout: time.Millisecond})
	check.Is(t, err, errNoCredentials)
	check.Equal(t, "error", err.Error(), "open s3://bucket: cannot get credentials from AWS profile failing: exit status 1 (tried 10 times)")
}

// setEnvironment leaves no AWS setting but the given ones and the two shared files.
func setEnvironment(t *testing.T, variables string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for name, content := range map[string]string{"AWS_CONFIG_FILE": sharedConfig, "AWS_SHARED_CREDENTIALS_FILE": sharedCredentials} {
		path := filepath.Join(t.TempDir(), "file")
		check.OK(t, os.WriteFile(path, []byte(content), 0o600))
		t.Setenv(name, path)
	}
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestBackoffGrowsToABound(t *testing.T) {
	const stallTimeout = 256 * time.Millisecond
	check.Equal(t, "the first, at least", backoff(1, stallTimeout, 0), time.Millisecond)
	check.Equal(t, "the first, at most", backoff(1, stallTimeout, 1), 2*time.Millisecond)
	check.Equal(t, "the third, at most", backoff(3, stallTimeout, 1), 8*time.Millisecond)
	check.Equal(t, "the last, at most", backoff(maxFailures, stallTimeout, 1), stallTimeout/2)
}
