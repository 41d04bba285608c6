package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// Loss is how a catalog that is behind differs from the store.
type Loss struct {
	UnknownFiles int64    `json:"unknownFiles"` // in the store, and not in the catalog
	UnknownBytes int64    `json:"unknownBytes"`
	Missing      []string `json:"missing"` // in the catalog, and not in the store
}

// MeasureLoss says what AcceptLoss would give up. It fails if the catalog is not behind.
func (c *Client) MeasureLoss(ctx context.Context) (Loss, error) {
	return c.loss(ctx, http.MethodGet, "/v1/cluster/loss")
}

// AcceptLoss gives up the commits that the catalog has lost.
func (c *Client) AcceptLoss(ctx context.Context) (Loss, error) {
	return c.loss(ctx, http.MethodPost, "/v1/cluster/accept-loss")
}

// loss waits for longer than other calls: the server lists the whole store.
func (c *Client) loss(ctx context.Context, method, path string) (loss Loss, _ error) {
	body, err := c.download(ctx, method, path)
	if err != nil {
		return loss, err
	}
	defer body.Close()
	if json.NewDecoder(body).Decode(&loss) != nil {
		return loss, c.notPenstock("not the JSON expected")
	}
	return loss, nil
}
