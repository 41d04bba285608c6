package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// silenceTimeout is how long a backup waits for the server's next byte.
const silenceTimeout = 5 * time.Minute

// Snapshot implements backup.Broker.
func (c *Client) Snapshot(ctx context.Context) (io.ReadCloser, error) {
	return c.download(ctx, http.MethodPost, "/v1/backup/snapshot")
}

// FileRange implements backup.Broker.
func (c *Client) FileRange(ctx context.Context, name string, position, size int64) (io.ReadCloser, error) {
	return c.download(ctx, http.MethodGet, fmt.Sprintf("/v1/backup/files/%s?position=%d&size=%d", name, position, size))
}

// download returns a body that may take any time, as long as it keeps coming.
func (c *Client) download(ctx context.Context, method, path string) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(silenceTimeout, func() { cancel(fmt.Errorf("%s has sent nothing for %v", c.base, silenceTimeout)) })
	defer silence.Stop()
	resp, err := c.do(ctx, method, path, nil) //nolint:bodyclose // the caller closes it
	if err != nil {
		cancel(nil)
		return nil, err
	}
	return &watchedBody{resp.Body, silence, cancel}, nil
}

type watchedBody struct {
	body    io.ReadCloser
	silence *time.Timer
	cancel  context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.silence.Reset(silenceTimeout)
	defer b.silence.Stop()
	n, err := b.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the connection to the server was lost: %w", err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
