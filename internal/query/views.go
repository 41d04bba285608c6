package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query/dml"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	viewPrefix              = "v/"
	viewFormat codec.Format = 1
	// maxViewDepth bounds views of views.
	maxViewDepth = 16
)

// savedView is a named query. It lends no rights: it is planned afresh for each reader, with the reader's.
type savedView struct {
	Name  string        `json:"name"`
	Query string        `json:"query"`
	Owner acl.Principal `json:"owner"`
	// Topics and Columns are as they were when it was made. Only those who may read the topics learn of it.
	Topics  []string      `json:"topics"`
	Columns []duck.Column `json:"columns"`
}

// viewKey ignores case, so that no two views differ by that alone.
func viewKey(name string) string { return viewPrefix + fold(name) }

func decodeView(e catalog.Entry) (*savedView, error) {
	v := new(savedView)
	if err := codec.Unmarshal(e.Value, viewFormat, v); err != nil {
		return nil, fmt.Errorf("read catalog key %s: %w", e.Key, err)
	}
	return v, nil
}

// addViews lists the views that the author may read, but for one whose name a table has since taken.
func (e *Engine) addViews(ctx context.Context, d *directory) error {
	for entry, err := range catalog.Walk(ctx, e.config.Catalog, catalog.Prefix(viewPrefix)) {
		if err != nil {
			return fmt.Errorf("list the views: %w", err)
		}
		v, err := decodeView(entry)
		if err != nil {
			return err
		}
		r := relation{tablesSchema, v.Name}
		if i := slices.IndexFunc(v.Topics, func(name string) bool { return !e.mayRead(ctx, name) }); i >= 0 {
			d.hidden[r] = v.Topics[i]
		} else if d.tables[v.Name] == nil {
			d.views[v.Name], d.all = v, append(d.all, r)
		}
	}
	return nil
}

// expand checks a view's query, notes what that reads, and queues the view after any that it names.
func (p *plan) expand(v *savedView, in *input) error {
	if p.expanding = append(p.expanding, v.Name); len(p.expanding) > maxViewDepth {
		return refuse(ErrInvalid, "views are nested more than %d deep: %s", maxViewDepth, strings.Join(p.expanding, ", "))
	}
	stmt, lists, err := p.check(v.Query)
	if p.expanding = p.expanding[:len(p.expanding)-1]; err != nil {
		return fmt.Errorf("in view %s: %w", sqlName(v.Name), err)
	}
	p.lists = p.lists || lists
	p.saved = append(p.saved, duck.View{Schema: in.viewSchema, Name: v.Name, Query: stmt.sql})
	return nil
}

// changeView carries out a CREATE VIEW or a DROP VIEW, and returns the query that reports it.
func (p *plan) changeView(sql string) (string, error) {
	change, err := dml.ParseView(sql)
	if err != nil {
		return "", refuse(ErrInvalid, "Parser Error: %v", err)
	}
	if schema := fold(change.Schema); schema != "" && schema != tablesSchema {
		return "", refuse(ErrNotAllowed, "views are kept among the tables, and not in %s", sqlName(change.Schema))
	}
	var next *savedView
	onlyDescribing := p.describing
	if change.Query == "" {
		err = p.confine()
	} else {
		next, err = p.newView(change)
	}
	if err != nil || onlyDescribing {
		return p.report(0), err
	}
	key, who, changed := viewKey(change.Name), auth.IdentityOf(p.ctx), false
	_, err = catalog.Update(p.ctx, p.engine.config.Catalog, []string{key}, func(r catalog.Reader, b *catalog.Batch) error {
		old, err := catalog.GetOne(p.ctx, r, key)
		if err == nil {
			changed, err = p.mayChangeView(change, old)
		}
		if b.Check(key, old.Version); changed && next == nil {
			b.Delete(key)
		} else if changed {
			b.Put(key, codec.Marshal(viewFormat, next))
		}
		return err
	})
	if guard := p.engine.config.Guard; guard != nil && err == nil && changed {
		guard.Changed(who, "changed a view", "view", change.Name, "dropped", next == nil)
	}
	return p.report(0), err
}

// newView plans a view's query, to be sure that it works.
func (p *plan) newView(change *dml.ViewChange) (*savedView, error) {
	if err := topic.CheckName(change.Name); err != nil {
		return nil, refuse(ErrInvalid, "a view is named as a topic is: %v", err)
	}
	p.describing, p.expanding = true, []string{change.Name}
	sql, err := p.read(change.Query)
	if err != nil {
		return nil, err
	}
	if guard := p.engine.config.Guard; guard != nil {
		if err := guard.RequireOnClusterOrTopic(auth.IdentityOf(p.ctx), acl.Create, change.Name); err != nil {
			return nil, err
		}
	}
	taken := slices.Concat(p.names.candidates(tablesSchema, change.Name), p.names.candidates(topicsSchema, change.Name))
	if slices.ContainsFunc(taken, func(name string) bool { return p.names.tables[name] != nil || p.names.topics[name] != nil }) {
		return nil, refuse(ErrInvalid, "there is already a table or a topic named %s", sqlName(change.Name))
	}
	if _, err := p.session.Describe("CREATE VIEW candidate AS " + sql); err != nil { // EXPLAIN passes as a query, and is no view
		return nil, err
	}
	outline, err := p.session.Describe(sql)
	v := &savedView{Name: change.Name, Query: change.Query, Owner: auth.IdentityOf(p.ctx).Principal, Columns: outline.Columns}
	for i, c := range v.Columns {
		if _, unspellable := p.session.Values(duck.EmptyQuery(v.Columns[i : i+1])); unspellable != nil { // such as an ENUM
			v.Columns[i] = duck.Column{Name: c.Name, Type: "VARCHAR"}
		}
	}
	for r := range p.inputs {
		if p.names.viewOf(r) == nil {
			v.Topics = append(v.Topics, p.names.topicOf(r))
		}
	}
	return v, err
}

// mayChangeView reports whether there is anything to do. Another's view takes Alter on a topic of its name.
func (p *plan) mayChangeView(change *dml.ViewChange, old catalog.Entry) (bool, error) {
	switch drops := change.Query == ""; {
	case change.Lenient && drops != old.Exists():
		return false, nil
	case !old.Exists() && drops:
		return false, refuse(ErrUnknownTable, "there is no view %s", sqlName(change.Name))
	case !old.Exists():
		return true, nil
	case !drops && !change.Replace:
		return false, refuse(ErrInvalid, "there is already a view named %s; CREATE OR REPLACE VIEW changes it", sqlName(change.Name))
	}
	v, err := decodeView(old)
	if err == nil && v.Owner != auth.IdentityOf(p.ctx).Principal {
		err = p.engine.require(p.ctx, acl.Alter, v.Name)
	}
	return err == nil, err
}
