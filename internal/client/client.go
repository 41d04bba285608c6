// Package client calls a Penstock server's HTTP API. Its errors are single
// lines, fit to show as they are.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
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
}

// New returns a client of the server at an HTTP URL, or at HOST:PORT.
func New(server string) (*Client, error) {
	base := strings.TrimRight(server, "/")
	if !strings.Contains(server, "://") {
		base = "http://" + base
	}
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the server %q is not an HTTP address such as http://127.0.0.1:8092", server)
	}
	return &Client{base: base, host: u.Hostname()}, nil
}

// Ready returns why the server cannot take messages, or nil if it can.
func (c *Client) Ready(ctx context.Context) error {
	return c.get(ctx, "/readyz", nil)
}

// Table describes a table.
type Table struct {
	Name    string   `json:"name"`
	Topic   string   `json:"topic"`
	Columns []Column `json:"columns"`
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
	Files   int64    `json:"files"`
}

// Column describes a column of a table or of a query's result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Path string `json:"path"` // where in a message a table's column comes from
}

// Tables describes every table.
func (c *Client) Tables(ctx context.Context) ([]Table, error) {
	var list struct {
		Tables []Table `json:"tables"`
	}
	err := c.get(ctx, "/v1/tables", &list)
	return list.Tables, err
}

// Table describes one table.
func (c *Client) Table(ctx context.Context, name string) (Table, error) {
	var table Table
	err := c.get(ctx, "/v1/tables/"+url.PathEscape(name), &table)
	return table, err
}

func (c *Client) get(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, err := c.do(ctx, http.MethodGet, path, nil)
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
	resp, err := http.DefaultClient.Do(req)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("no server is running at %s: start one with `penstock serve`, or name another with --server", c.base)
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from %s (is that the server's HTTP address?): %w", c.base, errors.Unwrap(err))
	}
	if resp.StatusCode == http.StatusOK {
		return resp, nil
	}
	defer resp.Body.Close()
	var failure struct {
		Error string `json:"error"`
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxErrorBytes)).Decode(&failure) != nil || failure.Error == "" {
		return nil, c.notPenstock(resp.Status)
	}
	return nil, errors.New(failure.Error)
}

func (c *Client) notPenstock(answer string) error {
	return fmt.Errorf("%s does not answer as a Penstock server does (%s): check --server", c.base, answer)
}
