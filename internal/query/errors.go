package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/table"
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

// IsFault reports whether a statement failed through no doing of its author's, in a way that may name anything.
func IsFault(err error) bool {
	return !slices.ContainsFunc([]error{ErrInvalid, ErrNotAllowed, ErrUnknownTable, ErrMemory, ErrTimeout, ErrCanceled, ErrBusy, auth.ErrDenied, table.ErrPaused},
		func(kind error) bool { return errors.Is(err, kind) })
}
