package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/peterh/liner"

	"github.com/penstock-io/penstock/internal/query/lex"
	"github.com/penstock-io/penstock/internal/render"
)

const (
	shellPrompt        = "penstock> "
	continuationPrompt = "      ... "
	shellHelp          = `End a statement with a semicolon. Ctrl-C cancels, Ctrl-D leaves, and Tab completes names.
  \d        list the tables
  \d NAME   list a table's columns
  \q        leave`
)

// shell reads statements from the terminal until the user leaves.
func (s *session) shell(ctx context.Context) error {
	if _, err := s.api.Brokers(ctx); err != nil {
		return err
	}
	s.sayf(`Connected to %s. End a statement with a semicolon; \? shows help.`, s.server)
	editor := newEditor(s.completeWord(ctx))
	defer editor.close()
	for pending := ""; ; {
		prompt := shellPrompt
		if pending != "" {
			prompt = continuationPrompt
		}
		line, err := editor.readLine(prompt)
		switch word := strings.TrimSuffix(strings.TrimSpace(line), ";"); {
		case errors.Is(err, liner.ErrPromptAborted):
			pending = ""
		case errors.Is(err, io.EOF):
			s.sayf("")
			return nil
		case err != nil:
			return err
		case pending == "" && (word == `\q` || word == "exit" || word == "quit"):
			return nil
		case pending == "" && (strings.HasPrefix(word, `\`) || word == "help"):
			s.report(s.runBackslash(ctx, strings.Fields(word)))
		default:
			var statements []string
			statements, pending = lex.Split(pending + line + "\n")
			for _, statement := range statements {
				editor.remember(statement)
				if s.report(s.run(ctx, statement)) {
					break
				}
			}
		}
	}
}

func (s *session) report(err error) (failed bool) {
	if err != nil {
		s.sayf("Error: %v", err)
	}
	return err != nil
}

func (s *session) runBackslash(ctx context.Context, words []string) error {
	switch {
	case words[0] == `\d` && len(words) == 1:
		return s.listTables(ctx, formatTable)
	case words[0] == `\d` && len(words) == 2:
		return s.describeTable(ctx, s.api, words[1], formatTable)
	}
	s.sayf(shellHelp)
	return nil
}

// completeWord completes the names of tables and of their columns.
func (s *session) completeWord(ctx context.Context) liner.WordCompleter {
	return func(line string, cursor int) (head string, names []string, tail string) {
		before, tail := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
		start := strings.LastIndexAny(before, ` ,.()"=<>+*/`) + 1
		ctx, cancel := context.WithTimeout(ctx, completionTimeout)
		defer cancel()
		tables, _ := s.api.Tables(ctx) // with no answer there is nothing to offer
		offered := map[string]bool{}
		offer := func(name string) {
			if strings.HasPrefix(name, before[start:]) && !offered[name] && render.Printable(name) == name {
				names, offered[name] = append(names, name), true
			}
		}
		for _, t := range tables {
			offer(t.Name)
			for _, c := range t.Columns {
				offer(c.Name)
			}
		}
		return before[:start], names, tail
	}
}
