package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/penstock-io/penstock/internal/wire"
)

// Reactions names the triggers or the jobs.
type Reactions string

// The two kinds.
const (
	Triggers Reactions = "triggers"
	Jobs     Reactions = "jobs"
)

// list reads an answer that is an object with one array, named as its path ends.
func list[T any](ctx context.Context, c *Client, what string) ([]T, error) {
	var answer map[string][]T
	err := c.get(ctx, "/v1/"+what, &answer)
	return answer[what], err
}

// Triggers lists them.
func (c *Client) Triggers(ctx context.Context) ([]wire.Trigger, error) {
	return list[wire.Trigger](ctx, c, string(Triggers))
}

// CreateTrigger returns the secret that its requests are signed with.
func (c *Client) CreateTrigger(ctx context.Context, spec wire.TriggerSpec) (string, error) {
	var answer wire.Secret
	err := c.call(ctx, http.MethodPost, "/v1/triggers", spec, &answer)
	return answer.Secret, err
}

// Jobs lists those that the user may see.
func (c *Client) Jobs(ctx context.Context) ([]wire.Job, error) {
	return list[wire.Job](ctx, c, string(Jobs))
}

// CreateJob makes one that has the user's rights.
func (c *Client) CreateJob(ctx context.Context, spec wire.JobSpec) error {
	return c.call(ctx, http.MethodPost, "/v1/jobs", spec, nil)
}

// Change does one of pause, resume and delete to a trigger or a job.
func (c *Client) Change(ctx context.Context, kind Reactions, name, verb string) error {
	path := "/v1/" + string(kind) + "/" + url.PathEscape(name)
	if verb == "delete" {
		return c.call(ctx, http.MethodDelete, path, nil, nil)
	}
	return c.call(ctx, http.MethodPost, path+"/"+verb, nil, nil)
}

// Keys lists the shared access keys.
func (c *Client) Keys(ctx context.Context) ([]wire.Key, error) { return list[wire.Key](ctx, c, "keys") }

// SetKey returns the key's secret.
func (c *Client) SetKey(ctx context.Context, name string, spec wire.KeySpec) (string, error) {
	var answer wire.Secret
	err := c.call(ctx, http.MethodPut, "/v1/keys/"+url.PathEscape(name), spec, &answer)
	return answer.Secret, err
}

// DeleteKey ends a key, and leaves the ACLs.
func (c *Client) DeleteKey(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, "/v1/keys/"+url.PathEscape(name), nil, nil)
}

// Host returns the server's name, without a port.
func (c *Client) Host() string { return c.host }
