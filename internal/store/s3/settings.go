package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// settings are Options completed from the environment, in the order of the AWS SDKs.
type settings struct {
	endpoint  *url.URL
	region    string // when empty, the server is asked
	dualStack bool
	provider  credentials.Provider
	source    string // where the credentials come from, for people
}

// resolve reads variables and files, and makes no request.
func resolve(options Options) (s settings, _ error) {
	profile, err := readProfile()
	if err != nil {
		return s, err
	}
	s.region = cmp.Or(options.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"])
	s.dualStack = strings.EqualFold(cmp.Or(os.Getenv("AWS_USE_DUALSTACK_ENDPOINT"), profile["use_dualstack_endpoint"]), "true")
	endpoint := cmp.Or(options.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"])
	if endpoint == "" && profile["services"] != "" {
		// To ignore it would send the data to Amazon.
		return s, errors.New("the AWS profile has a services section, which Penstock does not read; set AWS_ENDPOINT_URL_S3")
	}
	if s.endpoint, err = parseEndpoint(cmp.Or(endpoint, "https://s3.amazonaws.com")); err != nil {
		return s, err
	}
	s.provider, s.source, err = chooseCredentials(options, profile, s.region)
	return s, err
}

func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return nil, errors.New("the S3 endpoint must be of the form https://HOST[:PORT] or http://HOST[:PORT]")
	}
	return u, nil
}

// chooseCredentials takes the first source that is configured. One that then
// fails is an error, and never a reason to act as someone else.
func chooseCredentials(options Options, profile map[string]string, region string) (_ credentials.Provider, source string, _ error) {
	accessKey, secretKey := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	switch {
	case options.AccessKey != "" || options.SecretKey != "":
		return static(options.AccessKey, options.SecretKey, options.SessionToken, "the store's options")
	case accessKey != "" || secretKey != "":
		return static(accessKey, secretKey, os.Getenv("AWS_SESSION_TOKEN"), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return &credentials.IAM{Region: region, Endpoint: os.Getenv("AWS_ENDPOINT_URL_STS")}, "the web identity token", nil
	case profile["role_arn"] != "":
		return nil, "", fmt.Errorf("AWS profile %s assumes a role, which Penstock cannot do; use credential_process, or attach the role to the machine or container", profileName())
	case cmp.Or(profile["aws_access_key_id"], profile["credential_process"], profile["sso_role_name"]) != "":
		return &credentials.FileAWSCredentials{Profile: profileName()}, "AWS profile " + profileName(), nil
	case cmp.Or(os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "":
		return &credentials.IAM{}, "the container's role", nil
	case os.Getenv("AWS_PROFILE") != "" && len(profile) == 0:
		return nil, "", fmt.Errorf("AWS_PROFILE names %s, which the shared AWS files do not have", profileName())
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return nil, "", errors.New("there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	}
	return &credentials.IAM{Endpoint: strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")},
		"the instance's role (AWS_ACCESS_KEY_ID is not set)", nil
}

func static(accessKey, secretKey, token, source string) (credentials.Provider, string, error) {
	if accessKey == "" || secretKey == "" {
		return nil, "", fmt.Errorf("%s must give both an access key and a secret key", source)
	}
	return &credentials.Static{Value: credentials.Value{
		AccessKeyID: accessKey, SecretAccessKey: secretKey, SessionToken: token, SignerType: credentials.SignatureV4,
	}}, source, nil
}

// sourced is a provider whose errors say where the credentials were sought.
type sourced struct {
	credentials.Provider
	source string
}

func (s sourced) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := s.Provider.RetrieveWithCredContext(cc)
	if err != nil {
		return value, fmt.Errorf("%w from %s: %w", errNoCredentials, s.source, err)
	}
	return value, nil
}

func profileName() string { return cmp.Or(os.Getenv("AWS_PROFILE"), "default") }

// readProfile returns the chosen profile's keys from the two shared files, either of which may be missing.
func readProfile() (map[string]string, error) {
	name, keys := profileName(), map[string]string{}
	for _, shared := range []struct{ variable, base string }{
		{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"},
	} {
		path := os.Getenv(shared.variable)
		if home, err := os.UserHomeDir(); path == "" && err == nil {
			path = filepath.Join(home, ".aws", shared.base)
		}
		if _, err := os.Stat(path); err != nil {
			continue
		}
		// An error about a line would quote it, and it may hold a secret.
		file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SkipUnrecognizableLines: true}, path)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		for _, section := range []string{name, "profile " + name} {
			for _, key := range file.Section(section).Keys() {
				keys[key.Name()] = key.Value()
			}
		}
	}
	return keys, nil
}
