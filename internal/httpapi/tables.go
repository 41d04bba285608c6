package httpapi

import (
	"errors"
	"net/http"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
)

// TableInfo is the body of GET /v1/tables/{name}. docs/tables.md has the meanings.
type TableInfo struct {
	Name    string       `json:"name"`
	Topic   string       `json:"topic"`
	Columns []ColumnInfo `json:"columns"`
	Rows    int64        `json:"rows"`
	Bytes   int64        `json:"bytes"`
	Files   int          `json:"files"`

	State     string `json:"state"`
	Error     string `json:"error,omitempty"`
	TailRows  int64  `json:"tailRows"`
	TailBytes int64  `json:"tailBytes"`
	Misfits   int64  `json:"misfits"`
	Outdated  int    `json:"outdatedFiles,omitempty"`

	Backfill *BackfillInfo `json:"backfill,omitempty"`
	Sorted   *SortedInfo   `json:"sorted,omitempty"`

	Format      string   `json:"format"`
	SortBy      []string `json:"sortBy,omitempty"`
	PartitionBy []string `json:"partitionBy,omitempty"`
	Unapplied   []string `json:"unapplied,omitempty"`
	Latest      bool     `json:"latest,omitempty"`
	Reject      bool     `json:"reject,omitempty"`
	RetentionMs int64    `json:"retentionMs,omitempty"`
}

// ColumnInfo is a column, its SQL type, and where a message holds its value.
type ColumnInfo struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Path     string `json:"path"`
	Required bool   `json:"required,omitempty"`
}

// BackfillInfo is how far a table has caught up, in messages.
type BackfillInfo struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// SortedInfo is how well a table's files follow its sort key.
type SortedInfo struct {
	Runs    int     `json:"runs"`
	Overlap int     `json:"overlap"`
	Share   float64 `json:"share"`
}

// TableList is the body of GET /v1/tables.
type TableList struct {
	Tables []TableInfo `json:"tables"`
}

func describeTable(t table.Info) TableInfo {
	info := TableInfo{
		Name: t.Name, Topic: t.Topic, Rows: t.Rows, Bytes: t.Bytes, Files: t.Files,
		State: "running", TailRows: t.TailRows, TailBytes: t.TailBytes, Misfits: t.Misfits, Outdated: t.Outdated,
		Format: t.Encoding.Format, SortBy: t.SortBy, Unapplied: t.Unapplied(), Latest: t.Latest, Reject: t.Reject, RetentionMs: t.Retention.Milliseconds(),
	}
	for _, c := range t.Schema.Columns() {
		info.Columns = append(info.Columns, ColumnInfo{c.Name, c.Type.String(), c.JSONPath(), c.Required})
	}
	for _, field := range t.PartitionBy {
		info.PartitionBy = append(info.PartitionBy, field.String())
	}
	if s := t.Sortedness; s != nil {
		info.Sorted = &SortedInfo{s.Runs, s.Overlap, s.Share}
	}
	if t.BackfillRows > 0 {
		info.State, info.Backfill = "backfilling", &BackfillInfo{t.BackfillDone, t.BackfillRows}
	}
	if t.Paused {
		info.State = "paused"
	} else if t.Failure != nil {
		info.State = "failing"
	}
	return info
}

func topicResource(name string) acl.Resource { return acl.Resource{Kind: acl.Topic, Name: name} }

// visibleTables returns the tables of the topics that the caller may describe.
func (a *api) visibleTables(r *http.Request) (tables []TableInfo, _ error) {
	var all []table.Info
	err := a.Catalog.View(r.Context(), func(reader catalog.Reader) (err error) {
		all, err = table.List(r.Context(), reader)
		return err
	})
	tables = []TableInfo{}
	for _, t := range all {
		if a.Guard.Allows(caller(r), acl.Describe, topicResource(t.Topic)) {
			tables = append(tables, describeTable(t))
		}
	}
	return tables, err
}

func (a *api) listTables(w http.ResponseWriter, r *http.Request) error {
	tables, err := a.visibleTables(r)
	if err == nil {
		reply(w, http.StatusOK, TableList{tables})
	}
	return err
}

// findTable returns the name of the table in the path, if the caller may do op to its topic.
// One whose topic the caller may not describe seems not to exist.
func (a *api) findTable(r *http.Request, op acl.Operation) (string, error) {
	name := r.PathValue("name")
	source, err := a.Queries.Tables().TopicOf(r.Context(), name)
	if err == nil && a.Guard.Require(caller(r), acl.Describe, topicResource(source.Name)) == nil {
		return name, a.Guard.Require(caller(r), op, topicResource(source.Name))
	}
	if err != nil && !errors.Is(err, table.ErrUnknown) {
		return "", err
	}
	if _, err := a.Topics.Get(r.Context(), name); err != nil || !a.Guard.Allows(caller(r), acl.Describe, topicResource(name)) {
		return "", refuse(http.StatusNotFound, "there is no table %q", name)
	}
	tables, err := a.visibleTables(r)
	if err != nil {
		return "", err
	}
	var others []string
	for _, t := range tables {
		if t.Topic == name {
			others = append(others, t.Name)
		}
	}
	return "", query.NoTable(name, others)
}

func (a *api) describeTable(w http.ResponseWriter, r *http.Request) error {
	name, err := a.findTable(r, acl.Describe)
	if err != nil {
		return err
	}
	return a.replyWithTable(w, r, name)
}

func (a *api) replyWithTable(w http.ResponseWriter, r *http.Request, name string) error {
	found, err := a.Queries.Tables().Describe(r.Context(), name)
	if err != nil {
		return err
	}
	info := describeTable(found)
	if found.Failure != nil {
		_, told := a.tell(r, found.Failure)
		info.Error = told.Error()
	}
	reply(w, http.StatusOK, info)
	return nil
}
