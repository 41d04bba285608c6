package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/penstock-io/penstock/internal/wire"
)

// tableTimeout bounds a call that may have to write out a table's tail.
const tableTimeout = 5 * time.Minute

func tablePath(name string) string { return "/v1/tables/" + url.PathEscape(name) }

// Tables describes every table.
func (c *Client) Tables(ctx context.Context) ([]wire.Table, error) {
	var list wire.TableList
	err := c.get(ctx, "/v1/tables", &list)
	return list.Tables, err
}

// Table describes one table.
func (c *Client) Table(ctx context.Context, name string) (wire.Table, error) {
	return c.callTable(ctx, http.MethodGet, tablePath(name), nil)
}

// CreateTable makes a table.
func (c *Client) CreateTable(ctx context.Context, spec wire.TableSpec) (wire.Table, error) {
	return c.callTable(ctx, http.MethodPost, "/v1/tables", spec)
}

// AlterTable changes a table.
func (c *Client) AlterTable(ctx context.Context, name string, change wire.TableAlteration) (wire.Table, error) {
	return c.callTable(ctx, http.MethodPatch, tablePath(name), change)
}

// TableAction is something to do to a table that takes no settings.
type TableAction string

// The actions.
const (
	PauseTable   TableAction = "pause"
	ResumeTable  TableAction = "resume"
	RebuildTable TableAction = "rebuild"
)

// Act does something to a table.
func (c *Client) Act(ctx context.Context, name string, action TableAction) (wire.Table, error) {
	return c.callTable(ctx, http.MethodPost, tablePath(name)+"/"+string(action), nil)
}

// DropTable ends a table.
func (c *Client) DropTable(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, tablePath(name), nil, nil)
}

func (c *Client) callTable(ctx context.Context, method, path string, body any) (table wire.Table, err error) {
	err = c.callWithin(ctx, tableTimeout, method, path, body, &table)
	return table, err
}
