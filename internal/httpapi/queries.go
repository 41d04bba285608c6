package httpapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

// maxListedSQLBytes is how much of each query's text a list has.
const maxListedSQLBytes = 8 << 10

// QueryInfo is one of the queries in GET /v1/queries, which has only those of the broker that answers.
type QueryInfo struct {
	ID        string        `json:"id"`
	Principal acl.Principal `json:"principal"`
	Host      string        `json:"host"`
	Started   time.Time     `json:"started"`
	Waiting   bool          `json:"waiting"`
	SQL       string        `json:"sql"`
}

func (a *api) listQueries(w http.ResponseWriter, _ *http.Request) error {
	infos := []QueryInfo{}
	for _, q := range a.Queries.Running() {
		text := strings.ToValidUTF8(q.SQL[:min(len(q.SQL), maxListedSQLBytes)], "")
		infos = append(infos, QueryInfo{q.ID, q.Author.Principal, q.Author.Host, q.Started.UTC(), q.Waiting, text})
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
