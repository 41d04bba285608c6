package httpapi

import (
	"errors"
	"net/http"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/wire"
)

func describeTable(t table.Info) wire.Table {
	info := wire.Table{
		Name: t.Name, Topic: t.Topic, Rows: t.Rows, Bytes: t.Bytes, Files: t.Files,
		State: "running", TailRows: t.TailRows, TailBytes: t.TailBytes, Misfits: t.Misfits, Outdated: t.Outdated,
		Format: t.Encoding.Format, SortBy: t.SortBy, Unapplied: t.Unapplied(), Latest: t.Latest, Reject: t.Reject, RetentionMs: t.Retention.Milliseconds(),
	}
	for _, c := range t.Schema.Columns() {
		info.Columns = append(info.Columns, wire.Column{Name: c.Name, Type: c.Type.String(), Path: c.JSONPath(), Required: c.Required})
	}
	for _, field := range t.PartitionBy {
		info.PartitionBy = append(info.PartitionBy, field.String())
	}
	if s := t.Sortedness; s != nil {
		info.Sorted = &wire.Sorted{Runs: s.Runs, Overlap: s.Overlap, Share: s.Share}
	}
	if t.BackfillRows > 0 {
		info.State, info.Backfill = "backfilling", &wire.Backfill{Done: t.BackfillDone, Total: t.BackfillRows}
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
func (a *api) visibleTables(r *http.Request) (tables []wire.Table, _ error) {
	var all []table.Info
	err := a.Catalog.View(r.Context(), func(reader catalog.Reader) (err error) {
		all, err = table.List(r.Context(), reader)
		return err
	})
	tables = []wire.Table{}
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
		reply(w, http.StatusOK, wire.TableList{Tables: tables})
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
