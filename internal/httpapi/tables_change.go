package httpapi

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/wire"
)

// maxDefinitionBytes leaves room for a large schema file.
const maxDefinitionBytes = 2 << 20

func readDefinition(w http.ResponseWriter, r *http.Request, into any, example string) error {
	if err := readJSONUpTo(maxDefinitionBytes, w, r, into, example); err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // a change may take longer than the door gives a body
	return nil
}

func retention(ms int64) time.Duration {
	return time.Duration(min(max(ms, -1), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// createTable needs Alter on the topic. Since tables are named as topics
// are, another name than the topic's needs the right to create a topic of it.
func (a *api) createTable(w http.ResponseWriter, r *http.Request) error {
	var s wire.TableSpec
	if err := readDefinition(w, r, &s, `{"name": "sales", "topic": "orders", "sortBy": ["id"]}`); err != nil {
		return err
	}
	if s.Name == "" || s.Topic == "" {
		return refuse(http.StatusBadRequest, `a table needs a "name" and a "topic"`)
	}
	err := a.Guard.Require(caller(r), acl.Alter, topicResource(s.Topic))
	if err == nil && s.Name != s.Topic {
		err = a.Guard.RequireOnClusterOrTopic(caller(r), acl.Create, s.Name)
	}
	if err != nil {
		return err
	}
	r.SetPathValue("name", s.Name) // for the audit log, as on the other routes of tables
	err = a.Queries.Tables().Create(r.Context(), table.Spec{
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
	var asked wire.TableAlteration
	if err := readDefinition(w, r, &asked, `{"add": "note VARCHAR", "sortBy": ["id"]}`); err != nil {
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
