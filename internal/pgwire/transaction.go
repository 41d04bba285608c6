package pgwire

import "github.com/penstock-io/penstock/internal/query"

// transaction is the messages that a session has yet to append. Without BEGIN,
// one lasts until the end of a simple query or until a Sync.
type transaction struct {
	outbox   query.Outbox
	explicit bool
	readOnly bool
	failed   bool // only an explicit one stays so

	savepoints []savepoint
}

func (t *transaction) status() byte {
	switch {
	case t.failed:
		return 'E'
	case t.explicit:
		return 'T'
	}
	return 'I'
}

func (c *session) abort() {
	c.closePortals()
	c.outbox, c.failed = query.Outbox{}, c.explicit
}

func (c *session) rollBack() {
	c.explicit, c.readOnly, c.savepoints = false, false, nil
	c.abort()
}

func (c *session) commit() error {
	defer c.rollBack()
	return c.server.config.Queries.Deliver(c.ctx, &c.outbox)
}

func (c *session) finishImplicit() error {
	if c.explicit {
		return nil
	}
	return c.commit()
}
