package acl

import (
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

var rules = NewRules([]Rule{
	{Resource{Topic, "shop."}, true, "User:a", Any, Read, false},
	{Resource{Topic, "shop.secret"}, false, Everyone, Any, Read, true},
	{Resource{Topic, Any}, false, "User:b", "10.0.0.1", All, false},
	{Resource{Topic, "logs"}, false, "User:c", Any, Write, false},
	{Resource{Topic, "lo"}, true, "User:c", Any, All, true},
})

func TestAllow(t *testing.T) {
	for _, tc := range []struct {
		name string
		who  Principal
		host string
		op   Operation
		on   Resource
		want bool
	}{
		{"a prefix covers its names", "User:a", "", Read, Resource{Topic, "shop.orders"}, true},
		{"and no others", "User:a", "", Read, Resource{Topic, "shop"}, false},
		{"nor another kind", "User:a", "", Read, Resource{Group, "shop.orders"}, false},
		{"nor another operation", "User:a", "", Write, Resource{Topic, "shop.orders"}, false},
		{"reading implies describing", "User:a", "", Describe, Resource{Topic, "shop.orders"}, true},
		{"a denial wins", "User:a", "", Read, Resource{Topic, "shop.secret"}, false},
		{"and implies nothing", "User:a", "", Describe, Resource{Topic, "shop.secret"}, true},
		{"a host must match", "User:b", "10.0.0.2", Alter, Resource{Topic, "x"}, false},
		{"and then it does", "User:b", "10.0.0.1", Alter, Resource{Topic, "x"}, true},
		{"no rule means no", "User:d", "", Describe, Resource{Topic, "logs"}, false},
	} {
		check.Equal(t, tc.name, rules.Allow(tc.who, tc.host, tc.op, tc.on), tc.want)
	}
	check.Equal(t, "some topic may be read", rules.AllowSome("User:a", "", Read, Topic), true)
	check.Equal(t, "the only grant is denied", rules.AllowSome("User:c", "", Write, Topic), false)
}

func TestAHostMatchesHoweverItIsWritten(t *testing.T) {
	logs := Resource{Topic, "logs"}
	rules := NewRules([]Rule{{logs, false, "User:a", Any, Read, false}, {logs, false, "User:a", "0:0:0:0:0:0:0:1", Read, true}})
	check.Equal(t, "from that host", rules.Allow("User:a", "::1", Read, logs), false)
	check.Equal(t, "from another", rules.Allow("User:a", "::2", Read, logs), true)
	check.Equal(t, "as it is listed", rules.All()[1].Host, "0:0:0:0:0:0:0:1")
}

func TestFilter(t *testing.T) {
	for name, tc := range map[string]struct {
		Filter
		want int
	}{
		"everything":     {Filter{}, 5},
		"an exact name":  {Filter{Resource: Resource{Name: "shop.secret"}, Pattern: AnyPattern}, 1},
		"all that cover": {Filter{Resource: Resource{Name: "shop.secret"}, Pattern: Matching}, 3},
		"prefixed grant": {Filter{Pattern: Prefixed, Deny: new(false)}, 1},
		"one principal":  {Filter{Principal: "User:c", Operation: Write}, 1},
	} {
		got := 0
		for _, r := range rules.All() {
			if check.OK(t, r.Check()); tc.Selects(r) {
				got++
			}
		}
		check.Equal(t, name, got, tc.want)
	}
	check.Is(t, Rule{Resource{Topic, "t"}, false, "alice", Any, Read, false}.Check(), ErrInvalid)
	check.Equal(t, "an operation's name", check.Must(ParseOperation("describe-configs")), DescribeConfigs)
}
