package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/duck"
)

// A statement's author is the identity in its context. What the author may not
// Read is left out of the directory, and so out of the session: no listing, plan
// or error of DuckDB's can name it.

func topicResource(name string) acl.Resource { return acl.Resource{Kind: acl.Topic, Name: name} }

func (e *Engine) mayRead(ctx context.Context, topic string) bool {
	return e.config.Guard == nil || e.config.Guard.Allows(auth.IdentityOf(ctx), acl.Read, topicResource(topic))
}

func (e *Engine) mayDescribe(ctx context.Context, topic string) bool {
	return e.config.Guard == nil || e.config.Guard.Allows(auth.IdentityOf(ctx), acl.Describe, topicResource(topic))
}

// require returns why the author may not do something to a topic or its tables, which the audit log is told.
func (e *Engine) require(ctx context.Context, op acl.Operation, topic string) error {
	if e.config.Guard == nil {
		return nil
	}
	return e.config.Guard.Require(auth.IdentityOf(ctx), op, topicResource(topic))
}

// resolve finds what a name means to the author. One who names what is hidden
// is told that it does not exist, and the audit log that it was denied.
func (p *plan) resolve(schema, name string) (relation, error) {
	r, err := p.names.resolve(schema, name)
	if !errors.Is(err, ErrUnknownTable) {
		return r, err
	}
	schema = cmp.Or(fold(schema), tablesSchema)
	for hidden, topic := range p.names.hidden {
		if hidden.schema == schema && fold(hidden.name) == fold(name) {
			_ = p.engine.require(p.ctx, acl.Read, topic) // the denial would say that it exists
		}
	}
	return r, err
}

// recordChange tells the audit log that the author has changed a table's rows.
func (p *plan) recordChange(table string, rows int64) {
	if guard := p.engine.config.Guard; guard != nil {
		guard.Changed(auth.IdentityOf(p.ctx), "changed a table's rows", "table", table, "rows", rows)
	}
}

// authorFunctions are SQL's ways to ask who the author is, to which DuckDB gives its own name.
var authorFunctions = []string{"current_role", "current_user", "session_user", "user"}

// authorMacros defines those of them that the statement may call.
func (p *plan) authorMacros() (definitions []string) {
	author := duck.QuoteText(auth.IdentityOf(p.ctx).Principal.Name())
	for _, name := range authorFunctions {
		if slices.ContainsFunc(p.texts, func(sql string) bool { return strings.Contains(sql, name) }) {
			definitions = append(definitions, "CREATE MACRO "+duck.QuoteName(name)+"() AS "+author)
		}
	}
	return definitions
}
