package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

// maxDefinitionBytes leaves room for a large schema file.
const maxDefinitionBytes = 2 << 20

// TableSpec is the body of POST /v1/tables.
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

// TableAlteration is the body of PATCH /v1/tables/{name}. What it leaves out stays as it is.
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

func readDefinition(w http.ResponseWriter, r *http.Request, into any) error {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // a writer without deadlines has no socket to stall
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxDefinitionBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return refuse(http.StatusBadRequest, "read the table's settings as JSON: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return nil
}

func retention(ms int64) time.Duration {
	return time.Duration(min(max(ms, -1), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// createTable asks more than its route does. Since tables are named as topics
// are, another name than the topic's needs the right to create a topic of it.
func (a *api) createTable(w http.ResponseWriter, r *http.Request) error {
	var s TableSpec
	if err := readDefinition(w, r, &s); err != nil {
		return err
	}
	if s.Name == "" || s.Topic == "" {
		return refuse(http.StatusBadRequest, `a table needs a "name" and a "topic"`)
	}
	if s.Name != s.Topic && !a.Guard.Allows(caller(r), acl.Create, acl.TheCluster) {
		if err := a.Guard.Require(caller(r), acl.Create, topicResource(s.Name)); err != nil {
			return err
		}
	}
	err := a.Queries.Tables().Create(r.Context(), table.Spec{
		Name: s.Name, Topic: s.Topic, Encoding: table.Encoding{Format: s.Format, Schema: s.Schema, Message: s.Message},
		Columns: s.Columns, Nested: s.Nested, Delimiter: s.Delimiter, SortBy: s.SortBy, PartitionBy: s.PartitionBy,
		Latest: s.Latest, Reject: s.Reject, Retention: retention(s.RetentionMs), FromNow: s.FromNow,
	})
	if errors.Is(err, topic.ErrUnknown) {
		return refuse(http.StatusNotFound, "there is no topic %q; `penstock topic create` makes one", s.Topic)
	} else if err != nil {
		return err
	}
	return a.replyWithTable(w, r, s.Name)
}

func (a *api) alterTable(w http.ResponseWriter, r *http.Request) error {
	var asked TableAlteration
	if err := readDefinition(w, r, &asked); err != nil {
		return err
	}
	change := table.Alteration{
		Add: asked.Add, Drop: asked.Drop, Retype: asked.Retype, Require: asked.Require, Unrequire: asked.Unrequire,
		SortBy: asked.SortBy, PartitionBy: asked.PartitionBy, Reject: asked.Reject, Schema: asked.Schema, Message: asked.Message,
	}
	if asked.RetentionMs != nil {
		change.Retention = new(retention(*asked.RetentionMs))
	}
	return onTable(func(t *table.Tables, ctx context.Context, name string) error { return t.Alter(ctx, name, change) })(a, w, r)
}

// onTable returns the handler that does something to the table in the path, and then describes it.
func onTable(do func(*table.Tables, context.Context, string) error) func(*api, http.ResponseWriter, *http.Request) error {
	return func(a *api, w http.ResponseWriter, r *http.Request) error {
		name, err := a.findTable(r, acl.Alter)
		if err == nil {
			err = do(a.Queries.Tables(), r.Context(), name)
		}
		if err != nil {
			return err
		}
		return a.replyWithTable(w, r, name)
	}
}

var pauseTable, resumeTable, rebuildTable = onTable((*table.Tables).Pause), onTable((*table.Tables).Resume), onTable((*table.Tables).Rebuild)

func (a *api) dropTable(w http.ResponseWriter, r *http.Request) error {
	name, err := a.findTable(r, acl.Alter)
	if err == nil {
		err = a.Queries.Tables().Drop(r.Context(), name)
	}
	if err == nil {
		reply(w, http.StatusOK, statusBody{"dropped"})
	}
	return err
}
