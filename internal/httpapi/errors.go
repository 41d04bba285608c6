package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/follow"
	"github.com/penstock-io/penstock/internal/iceberg"
	"github.com/penstock-io/penstock/internal/job"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/trigger"
)

// statusClientClosed is nginx's status for a request whose client has gone.
const statusClientClosed = 499

var statuses = []struct {
	err    error
	status int
}{
	{auth.ErrTooManyFailures, http.StatusTooManyRequests},
	{auth.ErrLogin, http.StatusUnauthorized},
	{auth.ErrDenied, http.StatusForbidden},
	{auth.ErrInvalidUser, http.StatusBadRequest},
	{auth.ErrNoCredential, http.StatusNotFound},
	{acl.ErrInvalid, http.StatusBadRequest},
	{query.ErrInvalid, http.StatusBadRequest},
	{query.ErrNotAllowed, http.StatusForbidden},
	{query.ErrUnknownTable, http.StatusNotFound},
	{query.ErrMemory, http.StatusUnprocessableEntity},
	{query.ErrBusy, http.StatusTooManyRequests},
	{query.ErrCanceled, statusClientClosed},
	{context.Canceled, statusClientClosed},
	{query.ErrClosed, http.StatusServiceUnavailable},
	{catalog.ErrUnavailable, http.StatusServiceUnavailable},
	{query.ErrTimeout, http.StatusGatewayTimeout},
	{table.ErrInvalid, http.StatusBadRequest},
	{table.ErrUnknown, http.StatusNotFound},
	{table.ErrExists, http.StatusConflict},
	{table.ErrPaused, http.StatusConflict},
	{table.ErrInterrupted, http.StatusConflict},
	{table.ErrNoCopy, http.StatusBadRequest},
	{iceberg.ErrSealed, http.StatusBadRequest},
	{topic.ErrUnknown, http.StatusNotFound},
	{topic.ErrExists, http.StatusConflict},
	{topic.ErrInvalidConfig, http.StatusBadRequest},
	{batch.ErrTooLarge, http.StatusRequestEntityTooLarge},
	{batch.ErrInvalid, http.StatusBadRequest},
	{batch.ErrTimestamp, http.StatusBadRequest},
	{log.ErrOffsetOutOfRange, http.StatusRequestedRangeNotSatisfiable},
	{follow.ErrPosition, http.StatusBadRequest},
	{store.ErrFull, http.StatusInsufficientStorage},
	{log.ErrClosed, http.StatusServiceUnavailable},
	{trigger.ErrInvalid, http.StatusBadRequest},
	{trigger.ErrUnknown, http.StatusNotFound},
	{trigger.ErrExists, http.StatusConflict},
	{job.ErrInvalid, http.StatusBadRequest},
	{job.ErrUnknown, http.StatusNotFound},
	{job.ErrExists, http.StatusConflict},
	{backup.ErrBadRange, http.StatusBadRequest},
	{backup.ErrBusy, http.StatusTooManyRequests},
	{files.ErrCatalogBehind, http.StatusConflict},
	{files.ErrNotBehind, http.StatusConflict},
}

// requestError is a refusal that arises in this package.
type requestError struct {
	status  int
	message string
}

func (e *requestError) Error() string { return e.message }

func refuse(status int, format string, args ...any) error {
	return &requestError{status, fmt.Sprintf(format, args...)}
}

type errorBody struct {
	Error string `json:"error"`
}

func (a *api) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, told := a.tell(r, err)
	if strings.HasPrefix(r.URL.Path, icebergPrefix+"/v1/") {
		reply(w, a.challenge(w, r, status), icebergError(r, status, told))
		return
	}
	reply(w, a.challenge(w, r, status), errorBody{told.Error()})
}

// tell returns what the caller may know of an error. The server's own faults can name any file or table.
func (a *api) tell(r *http.Request, err error) (status int, told error) {
	if status = a.classify(r, err); status == http.StatusInternalServerError || errors.Is(err, catalog.ErrUnavailable) {
		return status, a.Guard.Tell(caller(r), err)
	}
	return status, err
}

// classify returns the status for err, and logs it if it is the server's fault.
func (a *api) classify(r *http.Request, err error) int {
	if refusal, ok := errors.AsType[*requestError](err); ok {
		return refusal.status
	}
	for _, known := range statuses {
		if errors.Is(err, known.err) {
			return known.status
		}
	}
	a.Logger.Error("an HTTP request failed", "route", r.Pattern, "error", err)
	return http.StatusInternalServerError
}
