package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/query/lex"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/wire"
)

// maxScriptBytes bounds the statements read from standard input.
const maxScriptBytes = 16 << 20

var numericType = regexp.MustCompile(`^(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL\(.*\))$`)

// A session runs statements and prints their results.
type session struct {
	*app
	api    *client.Client
	format format
}

func (a *app) sqlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql [QUERY]",
		Short: "Query tables and topics",
		Long: `Query tables and topics. Every topic can be read as topics.NAME, and one with
table.format=json also has a table of its own name, with a column for each field.

With no query, this opens a shell, or runs the statements on standard input.`,
		Example: `  penstock sql "select status, count(*) from orders group by status"
  penstock sql --format csv "from topics.logs limit 100" > logs.csv
  penstock sql < report.sql`,
		Args:              argCount(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	s := &session{app: a}
	choiceFlag(cmd, &s.format, "format", "how to print results", formatTable, formatCSV, formatJSONL)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.api, err = a.api(); err != nil {
			return err
		}
		switch {
		case len(args) == 1:
			return s.runScript(cmd.Context(), args[0])
		case isTerminal(a.stdin):
			return s.shell(cmd.Context())
		}
		script, err := io.ReadAll(io.LimitReader(a.stdin, maxScriptBytes+1))
		if err != nil {
			return err
		}
		if len(script) > maxScriptBytes {
			return fmt.Errorf("standard input holds over %s of SQL", render.Bytes(maxScriptBytes))
		}
		return s.runScript(cmd.Context(), string(script))
	}
	return cmd
}

// runScript runs statements until one fails. The last needs no semicolon.
func (s *session) runScript(ctx context.Context, script string) error {
	statements, rest := lex.Split(strings.TrimPrefix(script, "\ufeff"))
	if rest != "" {
		statements = append(statements, rest)
	}
	if len(statements) == 0 {
		return errors.New("there is no statement to run")
	}
	for i, statement := range statements {
		if err := s.run(ctx, statement); err != nil && len(statements) > 1 {
			return fmt.Errorf("statement %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// run prints one statement's result. Ctrl-C cancels it.
func (s *session) run(ctx context.Context, statement string) error {
	ctx, release := interruptible(ctx)
	defer release()
	began := time.Now()
	stopProgress := s.showProgress(func() string { return fmt.Sprintf("Running for %.0f s", time.Since(began).Seconds()) })
	defer stopProgress()
	out := bufio.NewWriterSize(s.stdout, 64<<10)
	if isTerminal(s.stdout) {
		out.Reset(announcingWriter{s.stdout, stopProgress})
	}

	var (
		rows int
		err  error
	)
	switch s.format {
	case formatCSV:
		err = s.api.QueryCSV(ctx, statement, out)
	case formatJSONL:
		err = s.api.QueryJSONL(ctx, statement, out)
	default:
		rows, err = s.printTable(ctx, statement, out)
	}
	if flushErr := out.Flush(); err == nil {
		err = flushErr
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && s.format == formatTable && isTerminal(s.stdout) {
		s.sayf("(%s, %s)", render.Count(rows, "row"), time.Since(began).Round(time.Millisecond))
	}
	return err
}

func (s *session) printTable(ctx context.Context, statement string, out io.Writer) (rows int, err error) {
	var table *render.Table
	start := func(described []wire.Column) {
		columns := make([]render.Column, len(described))
		for i, c := range described {
			columns[i] = render.Column{Name: c.Name, Right: numericType.MatchString(c.Type)}
		}
		table = render.NewTable(out, columns)
	}
	err = s.api.QueryRows(ctx, statement, start, func(values []json.RawMessage) error {
		cells := make([]string, len(values))
		for i, value := range values {
			cells[i] = cellText(value)
		}
		rows++
		return table.Add(cells)
	})
	if table != nil && (err == nil || rows > 0) {
		err = errors.Join(err, table.Flush())
	}
	return rows, err
}

// cellText shows a string without its quotes, and anything else as the server spelled it.
func cellText(value json.RawMessage) string {
	if string(value) == "null" {
		return "NULL"
	}
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// An announcingWriter calls before ahead of each write.
type announcingWriter struct {
	w      io.Writer
	before func()
}

func (w announcingWriter) Write(p []byte) (int, error) {
	w.before()
	return w.w.Write(p)
}
