package kafka

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

type quotaOp = kmsg.AlterClientQuotasRequestEntryOp

// quotaFor takes an entity such as "user=ann client-id", where a type alone is its default.
func quotaFor(entity string, ops ...quotaOp) kmsg.AlterClientQuotasRequestEntry {
	entry := kmsg.AlterClientQuotasRequestEntry{Ops: ops}
	for part := range strings.FieldsSeq(entity) {
		asked := kmsg.AlterClientQuotasRequestEntryEntity{Type: part}
		if entityType, name, named := strings.Cut(part, "="); named {
			asked.Type, asked.Name = entityType, &name
		}
		entry.Entity = append(entry.Entity, asked)
	}
	return entry
}

func producerRate(value float64) quotaOp { return quotaOp{Key: "producer_byte_rate", Value: value} }

func alterQuotas(conn *rawConn, entries ...kmsg.AlterClientQuotasRequestEntry) []kmsg.AlterClientQuotasResponseEntry {
	return call[*kmsg.AlterClientQuotasResponse](conn, &kmsg.AlterClientQuotasRequest{Version: 1, Entries: entries}).Entries
}

type quotaFilter = []kmsg.DescribeClientQuotasRequestComponent

// describedQuotas returns the values of the quotas that match, and then the error's code.
func describedQuotas(conn *rawConn, strict bool, filter quotaFilter) string {
	resp := call[*kmsg.DescribeClientQuotasResponse](conn, &kmsg.DescribeClientQuotasRequest{Version: 1, Strict: strict, Components: filter})
	values := []float64{}
	for _, e := range resp.Entries {
		for _, v := range e.Values {
			values = append(values, v.Value)
		}
	}
	return fmt.Sprint(values, resp.ErrorCode)
}

func TestQuotasSetThroughOneBrokerAreDescribedByAnother(t *testing.T) {
	first, second := startPair(t)
	for _, result := range alterQuotas(first.dial(),
		quotaFor("client-id=app", producerRate(1)), quotaFor("user", producerRate(2)),
		quotaFor("user=ann", producerRate(3), quotaOp{Key: "consumer_byte_rate", Value: 4}), quotaFor("client-id user=ann", producerRate(5)),
	) {
		hasCode(t, "setting", result.ErrorCode, nil)
	}
	const exact, byDefault, anyName = kmsg.QuotasMatchTypeExact, kmsg.QuotasMatchTypeDefault, kmsg.QuotasMatchTypeAny
	conn, ann := second.dial(), quotaFilter{{EntityType: "user", MatchType: exact, Match: new("ann")}}
	for _, tc := range []struct {
		name   string
		strict bool
		filter quotaFilter
		want   string
	}{
		{"everything", false, nil, "[1 2 3 4 5] 0"},
		{"strictly nothing", true, nil, "[] 0"},
		{"a user", false, ann, "[3 4 5] 0"},
		{"only that user", true, ann, "[3 4] 0"},
		{"the default user", false, quotaFilter{{EntityType: "user", MatchType: byDefault}}, "[2] 0"},
		{"any client id", false, quotaFilter{{EntityType: "client-id", MatchType: anyName}}, "[1 5] 0"},
		{"any ip", false, quotaFilter{{EntityType: "ip", MatchType: anyName}}, "[] 0"},
		{"an unknown type", false, quotaFilter{{EntityType: "rack", MatchType: anyName}}, "[] 35"},
		{"an exact match with no name", false, quotaFilter{{EntityType: "user", MatchType: exact}}, "[] 42"},
		{"a type twice", false, append(ann, ann...), "[] 42"},
	} {
		check.Equal(t, tc.name, describedQuotas(conn, tc.strict, tc.filter), tc.want)
	}
	alterQuotas(conn, quotaFor("user=ann", quotaOp{Key: "producer_byte_rate", Remove: true}, quotaOp{Key: "request_percentage", Remove: true}))
	check.Equal(t, "after a removal", describedQuotas(conn, true, ann), "[4] 0")
}

func TestQuotasThatAreRefused(t *testing.T) {
	conn := startBroker(t).dial()
	results := alterQuotas(conn,
		quotaFor("user=valid", producerRate(math.MaxInt64)),
		quotaFor("", producerRate(1)), quotaFor("user=", producerRate(1)), quotaFor("user=a user=b", producerRate(1)),
		quotaFor("ip=127.0.0.1", quotaOp{Key: "connection_creation_rate", Value: 1}),
		quotaFor("user=c", producerRate(1), quotaOp{Key: "request_percentage", Value: 50}),
		quotaFor("user=d", quotaOp{Key: "controller_mutation_rate", Value: 5}),
		quotaFor("user=e", producerRate(0)), quotaFor("user=f", producerRate(1.5)),
		quotaFor("user=g", producerRate(math.NaN())), quotaFor("user=h", producerRate(math.Inf(1))),
		quotaFor("user=i", producerRate(1), producerRate(2)), quotaFor("user=j", producerRate(1)), quotaFor("user=j", producerRate(2)),
	)
	for i, result := range results[1:] {
		hasCode(t, fmt.Sprint("entry ", i+1), result.ErrorCode, kerr.InvalidRequest)
	}
	tried := &kmsg.AlterClientQuotasRequest{ValidateOnly: true, Entries: []kmsg.AlterClientQuotasRequestEntry{quotaFor("user", producerRate(1))}}
	hasCode(t, "only validating", call[*kmsg.AlterClientQuotasResponse](conn, tried).Entries[0].ErrorCode, nil)
	check.Equal(t, "what was set", describedQuotas(conn, false, nil), "[9.223372036854776e+18] 0")
}
