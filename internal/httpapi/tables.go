package httpapi

import (
	"context"
	"errors"
	"net/http"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

// TableInfo is the body of GET /v1/tables/{name}.
type TableInfo struct {
	Name    string       `json:"name"`
	Topic   string       `json:"topic"`
	Columns []ColumnInfo `json:"columns"`
	Rows    int64        `json:"rows"`
	Bytes   int64        `json:"bytes"`
	Files   int          `json:"files"`
}

// ColumnInfo is a column, its SQL type, and where a message holds its value.
type ColumnInfo struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Path string `json:"path"`
}

// TableList is the body of GET /v1/tables.
type TableList struct {
	Tables []TableInfo `json:"tables"`
}

func (a *api) listTables(w http.ResponseWriter, r *http.Request) error {
	tables, err := a.tables(r.Context())
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, TableList{tables})
	return nil
}

func (a *api) describeTable(w http.ResponseWriter, r *http.Request) error {
	ctx, name := r.Context(), r.PathValue("name")
	if err := a.Queries.Settle(ctx, name); err != nil {
		return err
	}
	tables, err := a.tables(ctx)
	if err != nil {
		return err
	}
	for _, info := range tables {
		if info.Name == name {
			reply(w, http.StatusOK, info)
			return nil
		}
	}
	switch _, err := a.Topics.Get(ctx, name); {
	case err == nil:
		return query.NoTable(name)
	case errors.Is(err, topic.ErrUnknown):
		return refuse(http.StatusNotFound, "there is no table %q", name)
	default:
		return err
	}
}

func (a *api) tables(ctx context.Context) ([]TableInfo, error) {
	var found []table.Info
	err := a.Catalog.View(ctx, func(reader catalog.Reader) (err error) {
		found, err = table.List(ctx, reader)
		return err
	})
	tables := make([]TableInfo, len(found))
	for i, t := range found {
		tables[i] = TableInfo{Name: t.Name, Topic: t.Topic, Rows: t.Rows, Bytes: t.Bytes, Files: t.Files}
		for _, c := range t.Columns {
			tables[i].Columns = append(tables[i].Columns, ColumnInfo{c.Name, c.Type, c.Path})
		}
	}
	return tables, err
}
