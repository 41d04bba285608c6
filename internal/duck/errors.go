package duck

import (
	"errors"
	"strings"

	api "github.com/duckdb/duckdb-go-bindings"
)

// The kinds of error that DuckDB reports. Match them with errors.Is.
var (
	// ErrStatement means that the statement is at fault: its syntax, a name, a cast.
	ErrStatement = errors.New("the statement is in error")
	// ErrMemory means that the session's memory, or its spill folder, is full.
	ErrMemory = errors.New("out of memory")
	// ErrInternal means that DuckDB or a file is at fault.
	ErrInternal = errors.New("DuckDB failed")
)

// duckError keeps DuckDB's message as it is, since it is written for the user.
type duckError struct {
	kind    error
	message string
}

func (e *duckError) Error() string { return e.message }
func (e *duckError) Unwrap() error { return e.kind }

func resultError(result *api.Result) error {
	message := api.ResultError(result)
	if message == "" {
		return nil
	}
	switch api.ResultErrorType(result) {
	case api.ErrorTypeOutOfMemory:
		return &duckError{ErrMemory, message}
	case api.ErrorTypeErrorIO, api.ErrorTypeInternal, api.ErrorTypeFatal:
		return &duckError{ErrInternal, message}
	default:
		return &duckError{ErrStatement, message}
	}
}

// prepareError goes by the message, which is all that DuckDB gives at that stage.
func prepareError(message string) error {
	switch kind, _, _ := strings.Cut(message, " Error: "); kind {
	case "Out of Memory":
		return &duckError{ErrMemory, message}
	case "IO", "INTERNAL", "FATAL":
		return &duckError{ErrInternal, message}
	default:
		return &duckError{ErrStatement, message}
	}
}
