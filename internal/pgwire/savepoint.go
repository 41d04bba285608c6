package pgwire

import (
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/lex"
)

const (
	// maxSavepoints is generous, since JDBC's autosave sets one for each statement and releases none.
	maxSavepoints = 100_000
	// maxNameBytes is where PostgreSQL cuts a name.
	maxNameBytes = 63
)

// savepoint is a transaction as it once was. An outbox only grows, so a copy of one stays as it is.
type savepoint struct {
	name     string
	outbox   query.Outbox
	readOnly bool
}

// beforeName matches what may come between a command and a savepoint's name.
var beforeName = regexp.MustCompile(`^(( WORK| TRANSACTION)? TO)?( SAVEPOINT)?$`)

// savepointCommand returns the command that acts on the savepoint which a statement's last word names.
func savepointCommand(tag string, all []lex.Token, act func(t *transaction, name string) error) func(*session) (string, error) {
	last := all[len(all)-1]
	name, isName := last.Name()
	if name == last.Text {
		name = strings.ToLower(name)
	}
	name = strings.Clone(name[:min(len(name), maxNameBytes)])
	return func(c *session) (string, error) {
		switch {
		case len(all) < 2 || !isName || !beforeName.MatchString(optionsOf(all[:len(all)-1])):
			return "", refuse(codeSyntax, "%s needs one savepoint's name", tag)
		case !c.explicit:
			return "", refuse(codeNoTransaction, "savepoints are only inside a transaction; start one with BEGIN")
		}
		return tag, act(&c.transaction, name)
	}
}

func (t *transaction) save(name string) error {
	if len(t.savepoints) >= maxSavepoints {
		return refuse(codeLimit, "a transaction may have %d savepoints", maxSavepoints)
	}
	t.savepoints = append(t.savepoints, savepoint{name, t.outbox, t.readOnly})
	return nil
}

// release forgets a savepoint and those after it.
func (t *transaction) release(name string) error {
	i, err := t.find(name)
	if err == nil {
		t.savepoints = t.savepoints[:i]
	}
	return err
}

// rollBackTo undoes all that came after a savepoint, a failure included, and keeps the savepoint.
func (t *transaction) rollBackTo(name string) error {
	i, err := t.find(name)
	if err == nil {
		saved := t.savepoints[i]
		t.savepoints, t.outbox, t.readOnly, t.failed = t.savepoints[:i+1], saved.outbox, saved.readOnly, false
	}
	return err
}

// find returns the place of the latest savepoint with a name.
func (t *transaction) find(name string) (int, error) {
	for i, saved := range slices.Backward(t.savepoints) {
		if saved.name == name {
			return i, nil
		}
	}
	return 0, refuse(codeNoSavepoint, "there is no savepoint %q", name)
}
