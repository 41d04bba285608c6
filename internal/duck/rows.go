package duck

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"
)

// Rows is a result, computed as it is read. A session has one open at a time.
type Rows struct {
	session   *Session
	statement api.PreparedStatement
	result    api.Result
	columns   []Column
	readers   []*reader

	arrowSchema *arrow.Schema // once it has been asked for

	chunk     api.DataChunk
	row, size int
	ended     bool
	err       error
}

// Query starts one statement. The caller has checked what it does: the
// session's confinement is the second line of defence.
func (s *Session) Query(sql string) (*Rows, error) {
	if err := s.accepts(sql); err != nil {
		return nil, err
	}
	return s.start(sql)
}

func (s *Session) accepts(sql string) error {
	if !s.confined {
		return errors.New("the session is not confined yet")
	}
	return checkText(sql)
}

func checkText(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return &duckError{ErrStatement, "SQL must be UTF-8 text without NUL bytes"}
		}
	}
	return nil
}

// Values returns the first row of a statement as text, with "" for NULL. It
// works before Confine, so sql must be the caller's own and not a user's.
func (s *Session) Values(sql string, arguments ...string) ([]string, error) {
	rows, err := s.start(sql, arguments...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []string
	for rows.Next() { // to the end: an abandoned statement would abort the transaction
		for i := len(values); i < len(rows.columns); i++ {
			values = append(values, string(rows.AppendText(nil, i)))
		}
	}
	return values, rows.Err()
}

func (s *Session) start(sql string, arguments ...string) (*Rows, error) {
	if err := checkText(arguments...); err != nil {
		return nil, err
	}
	r := &Rows{session: s}
	if err := s.do(func() error { return r.execute(sql, arguments) }); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rows) execute(sql string, arguments []string) error {
	// Prepare refuses a second statement, without running the first.
	if api.Prepare(r.session.conn, sql, &r.statement) != api.StateSuccess {
		return prepareError(api.PrepareError(r.statement))
	}
	for i, argument := range arguments {
		api.BindVarchar(r.statement, api.IdxT(i+1), argument) // if it fails, so does the execution
	}
	if api.ExecutePreparedStreaming(r.statement, &r.result) != api.StateSuccess {
		if err := resultError(&r.result); err != nil {
			return err
		}
		return ErrInternal
	}
	for i := range api.ColumnCount(&r.result) {
		column, err := newReader(api.ColumnLogicalType(&r.result, i))
		if err != nil {
			return err
		}
		r.readers = append(r.readers, column)
		r.columns = append(r.columns, Column{api.ColumnName(&r.result, i), column.typeName()})
	}
	return nil
}

// Columns describes the result. Names may repeat.
func (r *Rows) Columns() []Column { return r.columns }

// Next moves to the next row. When it returns false, see Err.
func (r *Rows) Next() bool {
	r.row++
	for r.row >= r.size && !r.ended {
		r.err = r.session.do(r.fetch)
		r.ended = r.ended || r.err != nil
	}
	return !r.ended
}

// Buffered reports whether Next has a row ready, and so will not wait.
func (r *Rows) Buffered() bool { return r.row+1 < r.size }

func (r *Rows) fetch() error {
	api.DestroyDataChunk(&r.chunk)
	r.row, r.size = 0, 0
	if r.chunk = api.FetchChunk(r.result); r.chunk.Ptr == nil {
		r.ended = true
		return resultError(&r.result)
	}
	r.size = int(api.DataChunkGetSize(r.chunk))
	for i, column := range r.readers {
		column.bind(api.DataChunkGetVector(r.chunk, api.IdxT(i)))
	}
	return nil
}

// Err returns what cut the result short, if anything did.
func (r *Rows) Err() error { return r.err }

// IsNull reports whether a column of the current row is NULL.
func (r *Rows) IsNull(column int) bool { return r.readers[column].isNull(r.row) }

// AppendJSON appends a column of the current row as JSON, on one line.
func (r *Rows) AppendJSON(dst []byte, column int) []byte {
	return r.readers[column].appendJSON(dst, r.row)
}

// AppendText appends a column of the current row without quotes: nothing for
// NULL, and JSON for a nested value.
func (r *Rows) AppendText(dst []byte, column int) []byte {
	return r.readers[column].appendText(dst, r.row)
}

// Close frees the result. Closing it before its end leaves the session fit only to be closed.
func (r *Rows) Close() {
	r.ended, r.size = true, 0
	r.session.thread.run(func() {
		api.DestroyDataChunk(&r.chunk)
		api.DestroyResult(&r.result)
		api.DestroyPrepare(&r.statement)
	})
}
