package pgwire

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
)

// The SQLSTATEs that this package gives by itself.
const (
	codeProtocol      = "08P01"
	codeUnsupported   = "0A000"
	codeBadValue      = "22P02"
	codeInTransaction = "25001"
	codeReadOnly      = "25006"
	codeNoTransaction = "25P01"
	codeAborted       = "25P02"
	codeNoStatement   = "26000"
	codeBadLogin      = "28000"
	codeNoPortal      = "34000"
	codeNoSavepoint   = "3B001"
	codeSyntax        = "42601"
	codeNoSetting     = "42704"
	codeDuplicate     = "42P05"
	codeLimit         = "54000"
	codeInternal      = "XX000"
)

var codes = []struct {
	err  error
	code string
}{
	{auth.ErrLogin, "28P01"},
	{auth.ErrTooManyFailures, codeBadLogin},
	{auth.ErrDenied, "42501"},
	{query.ErrInvalid, "42000"},
	{query.ErrNotAllowed, codeUnsupported},
	{query.ErrUnknownTable, "42P01"},
	{query.ErrMemory, "53200"},
	{query.ErrBusy, "53000"},
	{query.ErrCanceled, "57014"},
	{query.ErrTimeout, "57014"},
	{context.Canceled, "57014"},
	{query.ErrClosed, "57P01"},
	{table.ErrInvalid, "22000"},
	{table.ErrUnknown, "42P01"},
	{table.ErrPaused, "55000"},
	{table.ErrInterrupted, "40001"},
}

// refusal is an error that arises in this package.
type refusal struct{ code, message string }

func (r *refusal) Error() string { return r.message }

func refuse(code, format string, args ...any) error {
	return &refusal{code, fmt.Sprintf(format, args...)}
}

func describeError(err error) *pgproto3.ErrorResponse {
	told := &pgproto3.ErrorResponse{Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: codeInternal, Message: strings.ReplaceAll(err.Error(), "\x00", `\0`)}
	if own, ok := errors.AsType[*refusal](err); ok {
		told.Code = own.code
	}
	for _, known := range codes {
		if told.Code == codeInternal && errors.Is(err, known.err) {
			told.Code = known.code
		}
	}
	return told
}
