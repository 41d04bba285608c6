package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/quota"
)

// alterClientQuotas serves AlterClientQuotas v0-1. A quota that would not be
// enforced is refused. The entries that are valid are made together.
func (s *Server) alterClientQuotas(ctx context.Context, req *kmsg.AlterClientQuotasRequest) kmsg.Response {
	changes, errs := make([]quota.Change, len(req.Entries)), make([]error, len(req.Entries))
	for i, entry := range req.Entries {
		changes[i], errs[i] = quotaChange(entry)
		errs[i] = cmp.Or(may(ctx).cluster(), errs[i])
	}
	var valid []quota.Change
	repeated := repeatedKeys(changes, func(c quota.Change) quota.Entity { return c.Entity })
	for i, c := range changes {
		if errs[i] == nil && repeated[c.Entity] {
			errs[i] = errRepeated
		} else if errs[i] == nil {
			valid = append(valid, c)
		}
	}
	var failure error
	if len(valid) > 0 && !req.ValidateOnly {
		if failure = s.Quotas.Alter(ctx, valid...); failure == nil {
			may(ctx).changed("changed quotas", "changes", valid)
		}
	}
	resp := req.ResponseKind().(*kmsg.AlterClientQuotasResponse)
	for i, entry := range req.Entries {
		err := cmp.Or(errs[i], failure)
		result := kmsg.AlterClientQuotasResponseEntry{ErrorCode: wireCode(err), ErrorMessage: wireMessage(err)}
		if errors.Is(err, quota.ErrInvalid) {
			result.ErrorCode = kerr.InvalidRequest.Code
		}
		for _, part := range entry.Entity {
			result.Entity = append(result.Entity, kmsg.AlterClientQuotasResponseEntryEntity(part))
		}
		resp.Entries = append(resp.Entries, result)
	}
	return resp
}

func quotaChange(entry kmsg.AlterClientQuotasRequestEntry) (quota.Change, error) {
	c := quota.Change{Rates: map[quota.Kind]quota.Rate{}}
	for _, asked := range entry.Entity {
		part := entityPart(&c.Entity, asked.Type)
		if part == nil || part.Scope != quota.Shared {
			return quota.Change{}, refusef(kerr.InvalidRequest, "a quota is for a user, a client-id or one of each, and this has a further %.100q", asked.Type)
		}
		*part = partNamed(asked.Name)
	}
	repeated := repeatedKeys(entry.Ops, func(op kmsg.AlterClientQuotasRequestEntryOp) string { return op.Key })
	for _, op := range entry.Ops {
		kind, err := quotaKind(op.Key)
		switch {
		case repeated[op.Key]:
			return c, refusef(kerr.InvalidRequest, "the request names %.100q more than once", op.Key)
		case op.Remove && err != nil: // it was never set
		case op.Remove:
			c.Rates[kind] = 0
		case err != nil:
			return c, err
		case op.Value < 1 || op.Value > math.MaxInt64 || op.Value != math.Trunc(op.Value):
			return c, refusef(kerr.InvalidRequest, "%s is %v, and must be a whole number of bytes a second, from 1", op.Key, op.Value)
		case op.Value == math.MaxInt64: // Java's Long.MAX_VALUE, rounded up past the range
			c.Rates[kind] = math.MaxInt64
		default:
			c.Rates[kind] = quota.Rate(op.Value)
		}
	}
	return c, c.Check()
}
