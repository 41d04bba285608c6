// Package client calls a Penstock server's HTTP API. Its errors are single
// lines, fit to show as they are.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/penstock-io/penstock/internal/client/login"
)

const (
	// callTimeout bounds every call but a query, which the server bounds.
	callTimeout   = 15 * time.Second
	maxErrorBytes = 64 << 10
)

// Client calls one server.
type Client struct {
	base string
	host string // without the port
	http *http.Client
}

// New returns a client of the server at an HTTP URL, or at HOST:PORT.
func New(server string, as login.Login) (*Client, error) {
	base := strings.TrimRight(server, "/")
	switch {
	case strings.Contains(server, "@"): // errors quote the address
		return nil, errors.New("the server's address cannot hold a user or a password: use --user and --password-file")
	case strings.Contains(server, "://"):
	case as.TLS != nil:
		base = "https://" + base
	default:
		base = "http://" + base
	}
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the server %q is not an HTTP address such as http://127.0.0.1:8092", server)
	}
	if as.TLS != nil && u.Scheme == "http" {
		return nil, fmt.Errorf("TLS was asked for, and %s has none: use https://%s", base, u.Host)
	}
	return &Client{base: base, host: u.Hostname(), http: as.HTTPClient()}, nil
}

// Ready returns why the server cannot take messages, or nil if it can.
func (c *Client) Ready(ctx context.Context) error {
	return c.get(ctx, "/readyz", nil)
}

func (c *Client) get(ctx context.Context, path string, into any) error {
	return c.call(ctx, http.MethodGet, path, nil, into)
}

// call sends a body, and reads the reply, as JSON. Either may be nil.
func (c *Client) call(ctx context.Context, method, path string, body, into any) error {
	return c.callWithin(ctx, callTimeout, method, path, body, into)
}

func (c *Client) callWithin(ctx context.Context, timeout time.Duration, method, path string, body, into any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var text bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&text).Encode(body); err != nil {
			return err
		}
	}
	resp, err := c.do(ctx, method, path, &text)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if into != nil && json.NewDecoder(resp.Body).Decode(into) != nil {
		return c.notPenstock("not the JSON expected")
	}
	return nil
}

// do returns a successful response, whose body the caller closes.
func (c *Client) do(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.unanswered(errors.Unwrap(err))
	}
	if resp.StatusCode == http.StatusOK {
		return resp, nil
	}
	defer resp.Body.Close()
	var failure struct {
		Error string `json:"error"`
	}
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status will have to do
	switch {
	case bytes.Contains(text, []byte("HTTP request to an HTTPS server")):
		return nil, fmt.Errorf("the server at %s uses TLS: name it by https://, and add --ca-cert if its authority is your own", c.base)
	case json.Unmarshal(text, &failure) != nil || failure.Error == "":
		return nil, c.notPenstock(resp.Status)
	case resp.StatusCode == http.StatusUnauthorized:
		return nil, fmt.Errorf("%s (see --user, --token-file and --client-cert)", failure.Error)
	}
	return nil, errors.New(failure.Error)
}

func (c *Client) unanswered(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("no server is running at %s: start one with `penstock serve`, or name another with --server", c.base)
	case untrusted:
		return fmt.Errorf("cannot trust %s (see --ca-cert): %w", c.base, err)
	case strings.Contains(err.Error(), "remote error: tls:"): // the alert's type is not exported
		return fmt.Errorf("%s refused the connection (see --client-cert): %w", c.base, err)
	}
	return fmt.Errorf("no answer from %s (is that the server's HTTP address?): %w", c.base, err)
}

func (c *Client) notPenstock(answer string) error {
	return fmt.Errorf("%s does not answer as a Penstock server does (%s): check --server", c.base, answer)
}
