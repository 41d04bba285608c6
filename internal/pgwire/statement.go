package pgwire

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/pgwire/pgcatalog"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/dml"
	"github.com/penstock-io/penstock/internal/query/lex"
)

// prepared is a statement, as far as it is known without arguments.
type prepared struct {
	sql  string
	verb dml.Verb
	// command, unless nil, carries out a statement that is the session's own business, and returns its tag.
	command func(*session) (string, error)
	// ends is set for a command that a failed transaction still takes.
	ends bool
	// setting is the name that a SHOW asks for.
	setting string
	// copies is the form in which a COPY wants the rows of sql.
	copies *copyForm

	parameters []parameter
	columns    []duck.Column
}

// words returns the tokens of a statement, without any semicolon.
func words(sql string) []lex.Token {
	return slices.DeleteFunc(slices.Collect(lex.Tokens(sql)), func(t lex.Token) bool { return t.Text == ";" })
}

func firstWord(sql string) string {
	for t := range lex.Tokens(sql) {
		return strings.ToUpper(t.Text)
	}
	return ""
}

func classify(sql string) *prepared {
	s := &prepared{sql: respellBytea(sql), verb: dml.VerbOf(sql)}
	switch first := firstWord(sql); first {
	case "", ";":
		s.command, s.ends = func(*session) (string, error) { return "", nil }, true
	case "BEGIN", "START":
		s.command = func(c *session) (string, error) { return c.begin(words(sql)), nil }
	case "COMMIT", "END":
		s.command, s.ends = endCommand(words(sql), (*session).commitCommand), true
	case "ROLLBACK", "ABORT":
		s.command, s.ends = endCommand(words(sql), (*session).rollBackCommand), true
		if has(words(sql), "TO") {
			s.command = savepointCommand("ROLLBACK", words(sql), (*transaction).rollBackTo)
		}
	case "SAVEPOINT":
		s.command = savepointCommand(first, words(sql), (*transaction).save)
	case "RELEASE":
		s.command = savepointCommand(first, words(sql), (*transaction).release)
	case "DECLARE", "FETCH":
		s.command = unsupported("there are no cursors in SQL; a result streams, and a portal gives it a few rows at a time")
	case "SET":
		s.command = func(c *session) (string, error) { return first, c.set(words(sql)[1:]) }
	case "RESET":
		s.command = func(c *session) (string, error) { c.reset(settingName(words(sql)[1:])); return first, nil }
	case "DISCARD", "DEALLOCATE", "CLOSE", "UNLISTEN":
		s.command = func(c *session) (string, error) { return first, c.discard(first, words(sql)) }
	case "SHOW":
		s.setting = settingName(words(sql)[1:])
	case "COPY":
		if err := s.parseCopy(); err != nil {
			s.command = func(*session) (string, error) { return "", err }
		}
	}
	return s
}

func unsupported(why string) func(*session) (string, error) {
	return func(*session) (string, error) { return "", refuse(codeUnsupported, "%s", why) }
}

func has(all []lex.Token, word string) bool {
	return slices.ContainsFunc(all, func(t lex.Token) bool { return t.Is(word) })
}

// discard serves what a pool sends before it lends a connection again.
func (c *session) discard(verb string, all []lex.Token) error {
	switch last := all[len(all)-1]; {
	case verb == "CLOSE":
		c.closePortals()
	case verb == "UNLISTEN":
	case last.Is("ALL"):
		if clear(c.statements); verb == "DISCARD" {
			c.reset(allSettings)
		}
	default:
		name, _ := last.Name()
		delete(c.statements, name)
	}
	return nil
}

// statement returns what the engine should run for s.
func (c *session) statement(ctx context.Context, s *prepared, args []query.Value) (query.Statement, error) {
	sql := s.sql
	if s.setting != "" {
		value, known := c.settings[s.setting]
		if !known {
			return query.Statement{}, refuse(codeNoSetting, "there is no setting %q; DESCRIBE shows a table's columns", s.setting)
		}
		sql = "SELECT " + duck.QuoteText(value) + " AS " + duck.QuoteName(s.setting)
	} else if s.verb == dml.Select && pgcatalog.IsAsked(sql) {
		return pgcatalog.Statement(ctx, c.server.config.Queries, c.settings, sql, args)
	}
	return query.Statement{SQL: sql, Args: args}, nil
}

var copyOut = regexp.MustCompile(`(?is)^\s*COPY\s*(?:\((.*)\)|((?:[\w.]|"[^"]*")+))\s*TO\s+STDOUT\b(.*?);?\s*$`)

// copyForm is the options of a COPY.
type copyForm struct{ binary, csv, header bool }

func (s *prepared) parseCopy() error {
	parts := copyOut.FindStringSubmatch(s.sql)
	if parts == nil {
		return refuse(codeUnsupported, "the only COPY is COPY (query) TO STDOUT; INSERT INTO topics.NAME appends rows")
	}
	if s.sql, s.copies = parts[1], new(copyForm); parts[2] != "" {
		s.sql = "FROM " + parts[2]
	}
	for _, option := range words(parts[3]) {
		switch strings.ToUpper(strings.Trim(option.Text, "'")) {
		case "WITH", "(", ")", ",", "FORMAT", "TEXT", "TRUE", "ON":
		case "BINARY":
			s.copies.binary = true
		case "CSV":
			s.copies.csv = true
		case "HEADER":
			s.copies.header = true
		default:
			return refuse(codeUnsupported, "COPY takes the options FORMAT and HEADER, and not %.40s", option.Text)
		}
	}
	if dml.VerbOf(s.sql) != dml.Select {
		return refuse(codeUnsupported, "COPY takes only a query")
	}
	return nil
}
