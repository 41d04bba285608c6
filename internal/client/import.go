package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// importTimeout allows for the largest batch, and for a topic that is slowed to its table's pace.
const importTimeout = 10 * time.Minute

// Import appends record batches at their own offsets. It returns where those
// that the server took end, which may be before the last.
func (c *Client) Import(ctx context.Context, topic string, partition int32, batches []byte) (end int64, _ error) {
	return c.postImport(ctx, fmt.Sprintf("/v1/import/%s/%d", url.PathEscape(topic), partition), batches)
}

// Skip moves an empty partition's start and end ahead to an offset.
func (c *Client) Skip(ctx context.Context, topic string, partition int32, to int64) error {
	_, err := c.postImport(ctx, fmt.Sprintf("/v1/import/%s/%d/skip?to=%d", url.PathEscape(topic), partition, to), nil)
	return err
}

func (c *Client) postImport(ctx context.Context, path string, batches []byte) (end int64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, importTimeout)
	defer cancel()
	resp, err := c.do(ctx, http.MethodPost, path, bytes.NewReader(batches))
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	var appended struct {
		End int64 `json:"end"`
	}
	if body, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)); err != nil || json.Unmarshal(body, &appended) != nil {
		return 0, c.notPenstock("not the JSON expected")
	}
	return appended.End, nil
}
