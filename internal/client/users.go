package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/penstock-io/penstock/internal/wire"
)

// Users lists them.
func (c *Client) Users(ctx context.Context) ([]wire.User, error) {
	return list[wire.User](ctx, c, "users")
}

// SetPassword creates a user, or changes a password.
func (c *Client) SetPassword(ctx context.Context, name, password string) error {
	return c.call(ctx, http.MethodPut, "/v1/users/"+url.PathEscape(name), map[string]string{"password": password}, nil)
}

// DeleteUser removes a user's password, and leaves the ACLs.
func (c *Client) DeleteUser(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, "/v1/users/"+url.PathEscape(name), nil, nil)
}

// ACLs lists them.
func (c *Client) ACLs(ctx context.Context) ([]wire.ACL, error) {
	return list[wire.ACL](ctx, c, "acls")
}

// AddACLs adds all of them or none.
func (c *Client) AddACLs(ctx context.Context, acls []wire.ACL) error {
	return c.call(ctx, http.MethodPost, "/v1/acls", wire.ACLList{ACLs: acls}, nil)
}

// RemoveACLs removes exactly these.
func (c *Client) RemoveACLs(ctx context.Context, acls []wire.ACL) error {
	return c.call(ctx, http.MethodPost, "/v1/acls/remove", wire.ACLList{ACLs: acls}, nil)
}
