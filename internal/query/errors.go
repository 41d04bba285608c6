package query

import (
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/duck"
)

// Why a query fails. Match them with errors.Is; any other error is the server's fault.
var (
	ErrInvalid      = duck.ErrStatement
	ErrNotAllowed   = errors.New("not allowed")
	ErrUnknownTable = errors.New("no such table")
	ErrMemory       = errors.New("the query ran out of memory")
	ErrTimeout      = errors.New("the query ran out of time")
	ErrCanceled     = errors.New("the query was cancelled")
	ErrBusy         = errors.New("too many queries")
	ErrClosed       = errors.New("the server is shutting down")
)

// userError has a kind that its message need not repeat.
type userError struct {
	kind    error
	message string
}

func (e *userError) Error() string { return e.message }
func (e *userError) Unwrap() error { return e.kind }

func refuse(kind error, format string, args ...any) error {
	return &userError{kind, fmt.Sprintf(format, args...)}
}
