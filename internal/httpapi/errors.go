package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/query"
)

// statusClientClosed is nginx's status for a request whose client has gone.
const statusClientClosed = 499

var statuses = []struct {
	err    error
	status int
}{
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
	reply(w, a.classify(r, err), errorBody{err.Error()})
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
