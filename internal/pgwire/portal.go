package pgwire

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/pgwire/pgcatalog"
	"github.com/penstock-io/penstock/internal/pgwire/pgtypes"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/dml"
)

// portal is a statement with its arguments, and the rows that have yet to be asked for.
type portal struct {
	*prepared
	args    []query.Value
	formats []int16
	// announces is set in a simple query, where the columns are sent with the rows.
	announces bool
	// alone is set for all of a simple query, whose messages need not wait for others.
	alone bool

	result *query.Result
	cancel context.CancelCauseFunc
	types  []pgtypes.Type
	rows   int64
	done   bool
	// idle closes the result of a suspended portal that is left to lie, since it has a query's turn.
	idle    *time.Timer
	expired chan struct{}
}

func (p *portal) close() {
	if p.wake() && p.result != nil {
		p.result.Close()
	}
	if p.cancel != nil {
		p.cancel(nil)
	}
	p.result, p.done = nil, true
}

func (p *portal) suspend() {
	result, expired := p.result, make(chan struct{})
	p.expired, p.idle = expired, time.AfterFunc(stallTimeout, func() {
		defer close(expired)
		result.Close()
	})
}

// wake reports whether the result is still there.
func (p *portal) wake() bool {
	idle := p.idle
	if p.idle = nil; idle == nil || idle.Stop() {
		return true
	}
	<-p.expired
	p.result = nil
	return false
}

// execute runs a portal, until it has sent limit rows if that is not zero.
func (c *session) execute(p *portal, limit int64) (err error) {
	var tag string
	switch {
	case c.failed && !p.ends:
		return refuse(codeAborted, "the transaction has failed, and takes only ROLLBACK")
	case p.command != nil:
		tag, err = p.command(c)
	case p.verb != dml.Select:
		tag, err = c.change(p)
	default:
		if more, err := c.sendRows(p, limit); err != nil || more {
			return err
		}
		if tag = "SELECT "; p.copies != nil {
			tag = "COPY "
		}
		tag += strconv.FormatInt(p.rows, 10)
	}
	if err == nil && tag == "" {
		c.send(&pgproto3.EmptyQueryResponse{})
	} else if err == nil {
		c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return err
}

func (c *session) change(p *portal) (tag string, _ error) {
	s := query.Statement{SQL: p.sql, Args: p.args}
	switch {
	case p.done:
		return "", refuse(codeNoPortal, "the portal has already run")
	case c.isReadOnly():
		return "", refuse(codeReadOnly, "%s cannot run in a read-only transaction", p.verb)
	case p.verb == dml.Insert && (c.explicit || !p.alone):
		s.Outbox = &c.outbox
	case c.explicit || len(c.outbox.Messages) > 0:
		return "", refuse(codeInTransaction, "%s cannot be rolled back, so it cannot run inside a transaction; turn on autocommit", p.verb)
	}
	ctx, done := c.work()
	defer done(nil)
	count, err := c.server.config.Queries.Exec(ctx, s)
	switch p.done = true; p.verb {
	case dml.Insert:
		return fmt.Sprintf("INSERT 0 %d", count), err
	case dml.CreateView, dml.DropView:
		return string(p.verb), err
	default:
		return fmt.Sprintf("%s %d", p.verb, count), err
	}
}

func (c *session) startRows(p *portal) error {
	ctx, cancel := c.work()
	p.cancel = cancel
	statement, err := c.statement(ctx, p.prepared, p.args)
	if err != nil {
		return err
	}
	if p.result, err = c.server.config.Queries.Run(ctx, statement); err != nil {
		return err
	}
	columns := p.result.Columns()
	for _, column := range columns {
		p.types = append(p.types, pgtypes.Of(column.Type))
	}
	switch {
	case p.copies != nil:
		c.startCopy(p.copies, columns)
	case p.announces:
		c.send(rowDescription(columns, nil))
	case !slices.EqualFunc(p.columns, p.types, func(was duck.Column, now pgtypes.Type) bool { return pgtypes.Of(was.Type).OID == now.OID }):
		// Drivers know these words, and prepare the statement again.
		return refuse(codeUnsupported, "cached plan must not change result type")
	}
	return nil
}

func (c *session) sendRows(p *portal, limit int64) (more bool, err error) {
	switch {
	case !p.wake():
		return false, fmt.Errorf("%w: its portal was left unread for %s", query.ErrTimeout, stallTimeout)
	case p.done:
		return false, nil
	case p.result == nil:
		err = c.startRows(p)
	default:
		c.watch(p.cancel)
	}
	for sent := int64(0); err == nil; sent++ {
		if sent == limit && limit > 0 {
			p.suspend()
			c.send(&pgproto3.PortalSuspended{})
			return true, nil
		}
		if !p.result.Next() {
			if err = p.result.Err(); err == nil && p.copies != nil {
				c.endCopy(p)
			}
			break
		}
		c.appendRow(p)
		p.rows, err = p.rows+1, c.flushIfFull()
	}
	p.close()
	return false, err
}

func rowDescription(columns []duck.Column, formats []int16) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		name, t := pgcatalog.ColumnName(column.Name), pgtypes.Of(column.Type)
		fields[i] = pgproto3.FieldDescription{Name: []byte(name), DataTypeOID: t.OID, DataTypeSize: -1, TypeModifier: t.Modifier, Format: formatOf(formats, i)}
	}
	return &pgproto3.RowDescription{Fields: fields}
}
