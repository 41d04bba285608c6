// Package duck is the one package that touches DuckDB.
//
// A Session is a private, in-memory database for one query. It holds only the
// views that its owner defines, can open only the files that they name, and has
// a memory limit and a spill folder of its own. Nothing passes from one query
// to the next, a fault that invalidates a database ends one query only, and an
// idle broker has no DuckDB memory or threads.
//
// DuckDB's work runs on threads of lowered priority. Rows stream in (View.Parts)
// and out (Rows) a chunk at a time.
package duck

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	api "github.com/duckdb/duckdb-go-bindings"
)

// interruptInterval is how often a cancelled session is interrupted. Once is
// not enough: DuckDB forgets an interrupt when a statement starts.
const interruptInterval = 10 * time.Millisecond

// settings begins a session. DuckDB ignores a spill limit given when it opens.
// It leaves strings out when it measures buffered results, so the buffer must
// be too small for a second chunk, and caching operators would likewise gather
// 2,048 rows whatever their size.
const settings = `
	SET max_temp_directory_size = '%d bytes';
	SET streaming_buffer_size = '16 bytes';
	SET enable_caching_operators = false;
	SET TimeZone = 'UTC';
	SET parquet_metadata_cache = true;
	SET Calendar = 'gregorian';
	PRAGMA disable_progress_bar;
	BEGIN`

// Limits bounds what a session may use.
type Limits struct {
	MemoryBytes int64
	Threads     int
	// SpillDir is made when first needed, and removed with the session.
	// If it is empty, work that does not fit in memory fails.
	SpillDir   string
	SpillBytes int64
}

// ceilingBytes is the session's share of a hard limit on all of DuckDB's memory.
// DuckDB's own limit leaves out the values being computed, so without it one
// SELECT generate_series(1, 1000000000) could get the whole process killed.
func (l Limits) ceilingBytes() int64 { return 2 * l.MemoryBytes }

// Session is one database with one connection, inside one transaction, so that
// now() is the same in all its statements. It is not safe for concurrent use.
type Session struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	limits Limits
	thread *thread

	db   api.Database
	conn api.Connection

	scans       int  // table functions registered so far
	confined    bool // whether Confine has succeeded
	closing     chan struct{}
	interrupter sync.WaitGroup
}

// Open starts a session. When ctx ends, its work stops and its calls return
// the context's cause.
func Open(ctx context.Context, limits Limits) (*Session, error) {
	s := &Session{limits: limits, thread: startThread(), closing: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	moveCeiling(limits.ceilingBytes())
	if err := s.do(s.connect); err != nil {
		s.Close()
		return nil, fmt.Errorf("open DuckDB: %w", err)
	}
	s.interrupter.Go(s.interruptWhenCancelled)
	if err := s.exec(fmt.Sprintf(settings, limits.SpillBytes)); err != nil {
		s.Close()
		return nil, fmt.Errorf("configure DuckDB: %w", err)
	}
	return s, nil
}

func (s *Session) connect() error {
	var config api.Config
	defer api.DestroyConfig(&config)
	if api.CreateConfig(&config) != api.StateSuccess {
		return errors.New("cannot allocate a configuration")
	}
	for name, value := range map[string]string{
		"memory_limit":                 fmt.Sprintf("%d bytes", s.limits.MemoryBytes),
		"threads":                      strconv.Itoa(s.limits.Threads),
		"temp_directory":               s.limits.SpillDir,
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"allow_community_extensions":   "false",
		"allow_persistent_secrets":     "false",
		"enable_external_file_cache":   "false",
	} {
		if api.SetConfig(config, name, value) != api.StateSuccess {
			return fmt.Errorf("cannot set %s to %q", name, value)
		}
	}
	var message string
	if api.OpenExt(":memory:", &s.db, config, &message) != api.StateSuccess {
		return errors.New(message)
	}
	if api.Connect(s.db, &s.conn) != api.StateSuccess {
		return errors.New("cannot connect")
	}
	return nil
}

// Confine defines views, makes schema the one in which bare names are found,
// shuts off every file that the views do not name, and locks the configuration.
// Query refuses to run before it. The definitions are statements of the caller's own, which come first.
func (s *Session) Confine(schema string, views []View, definitions ...string) error {
	var script strings.Builder
	var paths, written []string
	schemas := map[string]bool{schema: true}
	fmt.Fprintf(&script, "CREATE SCHEMA %[1]s; USE %[1]s;\n", QuoteName(schema))
	for _, definition := range definitions {
		script.WriteString(definition + ";\n")
	}
	for _, v := range views {
		if !schemas[v.Schema] {
			schemas[v.Schema] = true
			fmt.Fprintf(&script, "CREATE SCHEMA %s;\n", QuoteName(v.Schema))
		}
		body, err := s.viewBody(v)
		if err != nil {
			return fmt.Errorf("define %s.%s: %w", v.Schema, v.Name, err)
		}
		if create := fmt.Sprintf("CREATE VIEW %s.%s AS %s", QuoteName(v.Schema), QuoteName(v.Name), body); v.Query == "" {
			script.WriteString(create + ";\n")
		} else {
			written = append(written, create)
		}
		for _, group := range v.Files {
			paths = append(paths, group.Paths...)
		}
	}
	fmt.Fprintf(&script, "SET allowed_paths = %s; SET enable_external_access = false; SET lock_configuration = true", textList(paths))
	err := s.exec(script.String())
	for _, create := range written { // someone else wrote these, so they run alone and behind the locks
		if err == nil {
			_, err = s.Values(create)
		}
	}
	s.confined = err == nil
	return err
}

// Close stops the session's work and frees all that it holds. Its Rows must be closed first.
func (s *Session) Close() {
	close(s.closing)
	s.interrupter.Wait()
	s.cancel(nil)
	s.thread.run(func() {
		api.Disconnect(&s.conn)
		api.Close(&s.db)
	})
	s.thread.stop()
	moveCeiling(-s.limits.ceilingBytes())
	if s.limits.SpillDir != "" {
		_ = os.RemoveAll(s.limits.SpillDir) // DuckDB has removed it, unless it failed badly
	}
}

func (s *Session) interruptWhenCancelled() {
	select {
	case <-s.closing:
		return
	case <-s.ctx.Done():
	}
	for tick := time.Tick(interruptInterval); ; {
		api.Interrupt(s.conn)
		select {
		case <-s.closing:
			return
		case <-tick:
		}
	}
}

// do runs work on the session's thread. Once the session is cancelled, the
// cause is the error, whatever DuckDB made of it.
func (s *Session) do(work func() error) error {
	var err error
	if s.ctx.Err() == nil {
		s.thread.run(func() { err = work() })
	}
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

// exec runs statements of our own and discards their results.
func (s *Session) exec(script string) error {
	return s.do(func() error {
		var result api.Result
		defer api.DestroyResult(&result)
		api.Query(s.conn, script, &result)
		return resultError(&result)
	})
}

// QuoteName returns name as an SQL identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText returns text as an SQL string literal.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func textList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = QuoteText(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
