package pgwire

import (
	"regexp"
	"strings"

	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/lex"
)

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

func (c *session) begin(all []lex.Token) string {
	c.explicit, c.readOnly = true, c.readOnly || has(all, "ONLY")
	return "BEGIN"
}

var endOptions = regexp.MustCompile(`^( WORK| TRANSACTION)?( AND( NO)? CHAIN)?$`)

// endCommand returns the command that ends a transaction, and with AND CHAIN begins another like it.
func endCommand(all []lex.Token, end func(*session) (string, error)) func(*session) (string, error) {
	if !endOptions.MatchString(optionsOf(all)) {
		return unsupported("a transaction's end takes only WORK, TRANSACTION and AND [NO] CHAIN; there are no prepared transactions")
	}
	if !has(all, "CHAIN") || has(all, "NO") {
		return end
	}
	return func(c *session) (string, error) {
		if !c.explicit {
			return "", refuse(codeNoTransaction, "AND CHAIN is only for a transaction; start one with BEGIN")
		}
		readOnly := c.readOnly
		tag, err := end(c)
		if err == nil {
			c.explicit, c.readOnly = true, readOnly
		}
		return tag, err
	}
}

// optionsOf returns the words after the first, in capitals, each after a space.
func optionsOf(all []lex.Token) string {
	var options strings.Builder
	for _, t := range all[min(1, len(all)):] {
		options.WriteString(" " + strings.ToUpper(t.Text))
	}
	return options.String()
}

func (c *session) commitCommand() (string, error) {
	if c.failed {
		return c.rollBackCommand()
	}
	return "COMMIT", c.commit()
}

func (c *session) rollBackCommand() (string, error) {
	c.rollBack()
	return "ROLLBACK", nil
}
