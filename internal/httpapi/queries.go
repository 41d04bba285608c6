package httpapi

import (
	"net/http"
	"strings"

	"github.com/penstock-io/penstock/internal/wire"
)

// maxListedSQLBytes is how much of each query's text a list has.
const maxListedSQLBytes = 8 << 10

func (a *api) listQueries(w http.ResponseWriter, _ *http.Request) error {
	infos := []wire.Query{}
	for _, q := range a.Queries.Running() {
		text := strings.ToValidUTF8(q.SQL[:min(len(q.SQL), maxListedSQLBytes)], "")
		infos = append(infos, wire.Query{
			ID: q.ID, Principal: string(q.Author.Principal), Host: q.Author.Host, Started: q.Started.UTC(), Waiting: q.Waiting, SQL: text,
		})
	}
	reply(w, http.StatusOK, map[string]any{"queries": infos})
	return nil
}

func (a *api) cancelQuery(w http.ResponseWriter, r *http.Request) error {
	q, found := a.Queries.Cancel(r.PathValue("id"))
	if !found {
		return refuse(http.StatusNotFound, "this broker is running no query %.40q; it has ended, or is on another", r.PathValue("id"))
	}
	a.Guard.Changed(caller(r), "cancelled a query", "id", q.ID, "author", q.Author.Principal)
	return done(w, nil)
}
