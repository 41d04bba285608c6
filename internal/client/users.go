package client

import (
	"context"
	"net/http"
	"net/url"
)

// User is someone who logs in with a password.
type User struct {
	Name       string   `json:"name"`
	Mechanisms []string `json:"mechanisms"`
}

// Users lists them.
func (c *Client) Users(ctx context.Context) ([]User, error) {
	var list struct {
		Users []User `json:"users"`
	}
	err := c.get(ctx, "/v1/users", &list)
	return list.Users, err
}

// SetPassword creates a user, or changes a password.
func (c *Client) SetPassword(ctx context.Context, name, password string) error {
	return c.call(ctx, http.MethodPut, "/v1/users/"+url.PathEscape(name), map[string]string{"password": password}, nil)
}

// DeleteUser removes a user's password, and leaves the ACLs.
func (c *Client) DeleteUser(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, "/v1/users/"+url.PathEscape(name), nil, nil)
}

// ACL allows or denies an operation. Its words are Kafka's, such as Topic and Read.
type ACL struct {
	Principal string `json:"principal"`
	Host      string `json:"host"`
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Prefixed  bool   `json:"prefixed"`
	Deny      bool   `json:"deny"`
}

type aclList struct {
	ACLs []ACL `json:"acls"`
}

// ACLs lists them.
func (c *Client) ACLs(ctx context.Context) ([]ACL, error) {
	var list aclList
	err := c.get(ctx, "/v1/acls", &list)
	return list.ACLs, err
}

// AddACLs adds all of them or none.
func (c *Client) AddACLs(ctx context.Context, acls []ACL) error {
	return c.call(ctx, http.MethodPost, "/v1/acls", aclList{acls}, nil)
}

// RemoveACLs removes exactly these.
func (c *Client) RemoveACLs(ctx context.Context, acls []ACL) error {
	return c.call(ctx, http.MethodPost, "/v1/acls/remove", aclList{acls}, nil)
}
