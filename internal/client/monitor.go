package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/penstock-io/penstock/internal/wire"
)

// Overview returns the cluster's recent rates and its totals.
func (c *Client) Overview(ctx context.Context) (overview wire.Overview, err error) {
	err = c.get(ctx, "/v1/overview", &overview)
	return overview, err
}

// Verify has the broker check all that is stored, and passes on each line of its answer.
func (c *Client) Verify(ctx context.Context, each func(wire.Verification)) error {
	body, err := c.download(ctx, http.MethodPost, "/v1/verify")
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var line wire.Verification
		if err := lines.Decode(&line); err != nil {
			return fmt.Errorf("the verification was cut short: %w", err)
		} else if line.Error != "" {
			return errors.New(line.Error)
		}
		if each(line); line.Done {
			return nil
		}
	}
}
