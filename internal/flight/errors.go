package flight

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
)

var knownErrors = []struct {
	err  error
	code codes.Code
}{
	{auth.ErrLogin, codes.Unauthenticated},
	{auth.ErrTooManyFailures, codes.Unauthenticated},
	{auth.ErrDenied, codes.PermissionDenied},
	{query.ErrInvalid, codes.InvalidArgument},
	{query.ErrNotAllowed, codes.InvalidArgument},
	{query.ErrUnknownTable, codes.NotFound},
	{query.ErrMemory, codes.ResourceExhausted},
	{query.ErrBusy, codes.Unavailable},
	{query.ErrCanceled, codes.Canceled},
	{context.Canceled, codes.Canceled},
	{query.ErrTimeout, codes.DeadlineExceeded},
	{query.ErrClosed, codes.Unavailable},
	{table.ErrInvalid, codes.InvalidArgument},
	{table.ErrUnknown, codes.NotFound},
	{table.ErrPaused, codes.FailedPrecondition},
	{table.ErrInterrupted, codes.Aborted},
}

// explain returns the status that a caller should get.
func (s *service) explain(who auth.Identity, err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	for _, known := range knownErrors {
		if errors.Is(err, known.err) {
			return status.Error(known.code, err.Error())
		}
	}
	s.Logger.Error("a Flight call failed", "error", err)
	if errors.Is(err, catalog.ErrUnavailable) {
		return status.Error(codes.Unavailable, s.Guard.Tell(who, err).Error())
	}
	return status.Error(codes.Internal, s.Guard.Tell(who, err).Error())
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}
