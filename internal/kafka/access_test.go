package kafka

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/check"
)

func accessCases() []accessCase {
	return slices.Concat(logCases(), groupCases(), txnCases(), topicAdminCases(), clusterAdminCases())
}

func TestEveryRequestHasACase(t *testing.T) {
	cases := accessCases()
	for key := range servedAPIs() {
		if !slices.ContainsFunc(cases, func(c accessCase) bool { return c.request.Key() == key }) {
			t.Errorf("%s is served, and no case says what it needs", kmsg.NameForKey(key))
		}
	}
}

func TestEveryRequestKeepsItsRule(t *testing.T) {
	for _, c := range accessCases() {
		t.Run(kmsg.NameForKey(c.request.Key()), func(t *testing.T) {
			b := startGuardedBroker(t, func(*Config) {})
			b.Env.Topic(someTopic, 1)
			root := b.dialAs(superUser)
			emptyGroup(t, root, someGroup)
			hasCode(t, "the transactional id", call[*kmsg.InitProducerIDResponse](root, initTransactions()).ErrorCode, nil)

			anonymous := b.dial()
			anonymous.send(c.request)
			open := slices.Contains([]kmsg.Key{kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate}, kmsg.Key(c.request.Key()))
			check.Equal(t, "answered before a login", !anonymous.closedByBroker(), open)

			refuses := func(user string, rules ...acl.Rule) bool {
				b.addUser(user, rules...)
				return c.refusedBy(call[kmsg.Response](b.dialAs(user), c.request))
			}
			check.Equal(t, "refused with no ACL", refuses("stranger"), len(c.needs) > 0)
			for i, need := range c.needs {
				what := fmt.Sprintf("refused with all but %s on %s", need.Operation, need.Resource)
				check.Equal(t, what, refuses(fmt.Sprint("nearly", i), c.allBut(need)...), true)
			}
			check.Equal(t, "refused with just what it needs", refuses("authorised", c.needs...), false)
		})
	}
}

// allBut allows every operation on each resource of the case, and denies one.
func (c accessCase) allBut(denied acl.Rule) (rules []acl.Rule) {
	for _, r := range c.needs {
		r.Operation = acl.All
		rules = append(rules, r)
	}
	denied.Deny = true
	return append(rules, denied)
}

func (c accessCase) refusedBy(resp kmsg.Response) bool {
	if c.hides != "" {
		return !bytes.Contains(resp.AppendTo(nil), []byte(c.hides))
	}
	return holdsDenial(reflect.ValueOf(resp).Elem())
}

// holdsDenial looks at every error code in a reply, however deep.
func holdsDenial(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice:
		for _, item := range v.Seq2() {
			if holdsDenial(item) {
				return true
			}
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name == "ErrorCode" && isDenial(int16(value.Int())) || holdsDenial(value) {
				return true
			}
		}
	}
	return false
}

func isDenial(code int16) bool {
	for _, denial := range deniedCodes {
		if denial.Code == code {
			return true
		}
	}
	return false
}

func TestADenialDoesNotSayWhetherATopicExists(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	b.Env.Topic("here", 3)
	b.addUser("stranger")
	conn := b.dialAs("stranger")
	reply := func(name string) []byte {
		resp := call[*kmsg.MetadataResponse](conn, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}})
		return bytes.ReplaceAll(resp.AppendTo(nil), []byte(name), []byte("NAME"))
	}
	check.Same(t, "the reply", reply("here"), reply("gone"))
}

func TestAChangeOfACLsAppliesToAnOpenConnection(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	b.Env.Topic(someTopic, 1)
	b.addUser("ann", onTopic(acl.Read))
	conn, fetch := b.dialAs("ann"), fetchRequest(12, someTopic, 0)
	check.Equal(t, "denied before", isDenial(fetched(conn, fetch).ErrorCode), false)
	call[kmsg.Response](b.dialAs(superUser), &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{
		{ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1, Principal: new("User:ann")},
	}})
	check.Equal(t, "denied after", isDenial(fetched(conn, fetch).ErrorCode), true)
}
