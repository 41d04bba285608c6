package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/quota"
)

// describeClientQuotas serves DescribeClientQuotas v0-1. No quota is for an ip.
func (s *Server) describeClientQuotas(ctx context.Context, req *kmsg.DescribeClientQuotasRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeClientQuotasResponse)
	var quotas []quota.Quota
	err := cmp.Or(may(ctx).cluster(), checkQuotaFilter(req.Components))
	if err == nil {
		quotas, err = s.Quotas.All(ctx)
	}
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = wireCode(err), wireMessage(err)
		return resp
	}
	resp.Entries = []kmsg.DescribeClientQuotasResponseEntry{} // null is for errors
	for _, q := range quotas {
		if entry := quotaEntry(q); matchesQuotaFilter(q.Entity, req.Components) && (!req.Strict || len(entry.Entity) == len(req.Components)) {
			resp.Entries = append(resp.Entries, entry)
		}
	}
	return resp
}

func checkQuotaFilter(filter []kmsg.DescribeClientQuotasRequestComponent) error {
	seen := map[string]bool{}
	for _, c := range filter {
		switch {
		case c.EntityType == "" || seen[c.EntityType]:
			return refusef(kerr.InvalidRequest, "each part of the filter needs an entity type of its own")
		case c.EntityType != userEntity && c.EntityType != clientIDEntity && c.EntityType != ipEntity:
			return refusef(kerr.UnsupportedVersion, "there is no entity type %.100q", c.EntityType)
		case c.MatchType < kmsg.QuotasMatchTypeExact || c.MatchType > kmsg.QuotasMatchTypeAny:
			return refusef(kerr.InvalidRequest, "there is no match type %d", c.MatchType)
		case (c.Match != nil) != (c.MatchType == kmsg.QuotasMatchTypeExact):
			return refusef(kerr.InvalidRequest, "an exact match needs a name, and no other match takes one")
		}
		seen[c.EntityType] = true
	}
	if seen[ipEntity] && len(seen) > 1 {
		return refusef(kerr.InvalidRequest, "a filter cannot have an ip with a user or a client-id")
	}
	return nil
}

func matchesQuotaFilter(e quota.Entity, filter []kmsg.DescribeClientQuotasRequestComponent) bool {
	for _, c := range filter {
		part := entityPart(&e, c.EntityType)
		if part == nil || part.Scope == quota.Shared || c.MatchType != kmsg.QuotasMatchTypeAny && *part != partNamed(c.Match) {
			return false
		}
	}
	return true
}

func quotaEntry(q quota.Quota) (entry kmsg.DescribeClientQuotasResponseEntry) {
	for _, entityType := range []string{userEntity, clientIDEntity} {
		if part := entityPart(&q.Entity, entityType); part.Scope != quota.Shared {
			entry.Entity = append(entry.Entity, kmsg.DescribeClientQuotasResponseEntryEntity{Type: entityType, Name: nullIfEmpty(part.Name)})
		}
	}
	for kind, rate := range q.Rates {
		if rate > 0 {
			entry.Values = append(entry.Values, kmsg.DescribeClientQuotasResponseEntryValue{Key: quotaKeys[kind], Value: float64(rate)})
		}
	}
	return entry
}
