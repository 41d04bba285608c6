package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"

	"github.com/penstock-io/penstock/internal/query/lex"
)

// An editor reads lines, with a history that outlasts the shell. Where the
// history cannot be saved, the shell works without it.
type editor struct {
	line        *liner.State
	cooked, raw liner.ModeApplier // nil on a terminal that liner cannot drive
	historyPath string
}

func newEditor(complete liner.WordCompleter) *editor {
	e := &editor{}
	cooked, cookedErr := liner.TerminalMode()
	e.line = liner.NewLiner()
	if raw, err := liner.TerminalMode(); err == nil && cookedErr == nil {
		e.cooked, e.raw = cooked, raw
	}
	e.line.SetCtrlCAborts(true)
	e.line.SetMultiLineMode(true)
	e.line.SetWordCompleter(complete)
	if home, err := os.UserHomeDir(); err == nil {
		e.historyPath = filepath.Join(home, ".penstock_history")
	}
	if history, err := os.Open(e.historyPath); err == nil {
		defer history.Close()
		_, _ = e.line.ReadHistory(history)
	}
	return e
}

// readLine leaves the terminal in its usual mode between lines, so that it is
// usable even if a second Ctrl-C ends the process during a query.
func (e *editor) readLine(prompt string) (string, error) {
	if e.raw != nil {
		if err := e.raw.ApplyMode(); err != nil {
			return "", err
		}
		defer func() { _ = e.cooked.ApplyMode() }()
	}
	return e.line.Prompt(prompt)
}

// remember saves a statement as one line, which means dropping its comments.
func (e *editor) remember(statement string) {
	var entry strings.Builder
	end := 0
	for t := range lex.Tokens(statement) {
		if t.Start > end {
			entry.WriteByte(' ')
		}
		entry.WriteString(strings.ReplaceAll(t.Text, "\n", " "))
		end = t.End()
	}
	e.line.AppendHistory(strings.TrimSpace(entry.String()) + ";")
	if history, err := os.OpenFile(e.historyPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		defer history.Close()
		_, _ = e.line.WriteHistory(history)
	}
}

func (e *editor) close() { _ = e.line.Close() }
