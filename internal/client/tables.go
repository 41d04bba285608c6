package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// tableTimeout bounds a call that may have to write out a table's tail.
const tableTimeout = 5 * time.Minute

// Table describes a table. docs/tables.md has the meanings.
type Table struct {
	Name    string   `json:"name"`
	Topic   string   `json:"topic"`
	Columns []Column `json:"columns"`
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
	Files   int64    `json:"files"`

	State     string `json:"state"`
	Error     string `json:"error,omitempty"`
	TailRows  int64  `json:"tailRows"`
	TailBytes int64  `json:"tailBytes"`
	Misfits   int64  `json:"misfits"`
	Outdated  int64  `json:"outdatedFiles,omitempty"`

	Backfill *struct {
		Done  int64 `json:"done"`
		Total int64 `json:"total"`
	} `json:"backfill,omitempty"`
	Sorted *struct {
		Runs    int64   `json:"runs"`
		Overlap int64   `json:"overlap"`
		Share   float64 `json:"share"`
	} `json:"sorted,omitempty"`

	Format      string   `json:"format"`
	SortBy      []string `json:"sortBy,omitempty"`
	PartitionBy []string `json:"partitionBy,omitempty"`
	Unapplied   []string `json:"unapplied,omitempty"`
	Latest      bool     `json:"latest,omitempty"`
	Reject      bool     `json:"reject,omitempty"`
	RetentionMs int64    `json:"retentionMs,omitempty"`
}

// Column describes a column of a table or of a query's result.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Path     string `json:"path"` // where in a message a table's column comes from
	Required bool   `json:"required,omitempty"`
}

// TableSpec asks for a new table.
type TableSpec struct {
	Name        string   `json:"name"`
	Topic       string   `json:"topic"`
	Format      string   `json:"format"`
	Schema      string   `json:"schema"`
	Message     string   `json:"message"`
	Columns     string   `json:"columns"`
	Nested      bool     `json:"nested"`
	Delimiter   string   `json:"delimiter"`
	SortBy      []string `json:"sortBy"`
	PartitionBy []string `json:"partitionBy"`
	Latest      bool     `json:"latest"`
	Reject      bool     `json:"reject"`
	RetentionMs int64    `json:"retentionMs"`
	FromNow     bool     `json:"fromNow"`
}

// TableAlteration asks for a change to a table. What is nil or empty stays as it is.
type TableAlteration struct {
	Add         string    `json:"add"`
	Drop        []string  `json:"drop"`
	Retype      string    `json:"retype"`
	Require     []string  `json:"require"`
	Unrequire   []string  `json:"unrequire"`
	SortBy      *[]string `json:"sortBy"`
	PartitionBy *[]string `json:"partitionBy"`
	RetentionMs *int64    `json:"retentionMs"`
	Reject      *bool     `json:"reject"`
	Schema      *string   `json:"schema"`
	Message     *string   `json:"message"`
}

func tablePath(name string) string { return "/v1/tables/" + url.PathEscape(name) }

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
	return c.callTable(ctx, http.MethodGet, tablePath(name), nil)
}

// CreateTable makes a table.
func (c *Client) CreateTable(ctx context.Context, spec TableSpec) (Table, error) {
	return c.callTable(ctx, http.MethodPost, "/v1/tables", spec)
}

// AlterTable changes a table.
func (c *Client) AlterTable(ctx context.Context, name string, change TableAlteration) (Table, error) {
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
func (c *Client) Act(ctx context.Context, name string, action TableAction) (Table, error) {
	return c.callTable(ctx, http.MethodPost, tablePath(name)+"/"+string(action), nil)
}

// DropTable ends a table.
func (c *Client) DropTable(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, tablePath(name), nil, nil)
}

func (c *Client) callTable(ctx context.Context, method, path string, body any) (table Table, err error) {
	err = c.callWithin(ctx, tableTimeout, method, path, body, &table)
	return table, err
}
