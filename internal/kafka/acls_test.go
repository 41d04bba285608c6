package kafka

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/penstock-io/penstock/internal/check"
)

func TestWithoutAuthenticationThereIsNoAuthorizer(t *testing.T) {
	conn := startBroker(t).dial()
	upToVersion(t, 3, func(t *testing.T, version int16, _ string) {
		hasCode(t, "describe", call[*kmsg.DescribeACLsResponse](conn, &kmsg.DescribeACLsRequest{Version: version}).ErrorCode, kerr.SecurityDisabled)
		created := call[*kmsg.CreateACLsResponse](conn, &kmsg.CreateACLsRequest{Version: version, Creations: make([]kmsg.CreateACLsRequestCreation, 2)})
		hasCode(t, "create", created.Results[1].ErrorCode, kerr.SecurityDisabled)
		deleted := call[*kmsg.DeleteACLsResponse](conn, &kmsg.DeleteACLsRequest{Version: version, Filters: make([]kmsg.DeleteACLsRequestFilter, 2)})
		hasCode(t, "delete", deleted.Results[1].ErrorCode, kerr.SecurityDisabled)
	})
}

func TestNoUserHasCredentials(t *testing.T) {
	conn, req := startBroker(t).dial(), &kmsg.DescribeUserSCRAMCredentialsRequest{}
	check.Equal(t, "all users", len(call[*kmsg.DescribeUserSCRAMCredentialsResponse](conn, req).Results), 0)
	req.Users = []kmsg.DescribeUserSCRAMCredentialsRequestUser{{Name: "twice"}, {Name: "once"}, {Name: "twice"}}
	results := call[*kmsg.DescribeUserSCRAMCredentialsResponse](conn, req).Results
	check.Equal(t, "results", len(results), 2)
	hasCode(t, "a repeated user", results[0].ErrorCode, kerr.DuplicateResource)
	hasCode(t, "a user", results[1].ErrorCode, kerr.ResourceNotFound)
}

func (b *guardedBroker) admin(user, password string) *kadm.Client {
	return kadm.NewClient(b.client(kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism()), kgo.RequestRetries(0)))
}

func TestACLsAreCreatedDescribedAndDeleted(t *testing.T) {
	admin := startGuardedBroker(t, func(*Config) {}).admin(superUser, passwordOf(superUser))
	for _, rules := range []*kadm.ACLBuilder{
		kadm.NewACLs().Allow("User:ann").AllowHosts("*").Topics("shop.").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead),
		kadm.NewACLs().Deny("User:ann").DenyHosts("*").Topics("shop.cards", "other").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll),
	} {
		for _, created := range check.Must(admin.CreateACLs(t.Context(), rules)) {
			check.OK(t, created.Err)
		}
	}
	anyones := func(pattern kadm.ACLPattern, topics ...string) *kadm.ACLBuilder {
		return kadm.NewACLs().Allow().AllowHosts().Deny().DenyHosts().Topics(topics...).ResourcePatternType(pattern).Operations()
	}
	described := func(filter *kadm.ACLBuilder) (rules []string) {
		for _, result := range check.Must(admin.DescribeACLs(t.Context(), filter)) {
			for _, r := range result.Described {
				rules = append(rules, r.Permission.String()+" "+r.Operation.String()+" "+r.Name)
			}
		}
		return slices.Sorted(slices.Values(rules))
	}
	check.Same(t, "those that bear on a topic", described(anyones(kadm.ACLPatternMatch, "shop.cards")), []string{"ALLOW READ shop.", "DENY ALL shop.cards"})
	check.Must(admin.DeleteACLs(t.Context(), anyones(kadm.ACLPatternLiteral)))
	check.Same(t, "those that are left", described(anyones(kadm.ACLPatternAny)), []string{"ALLOW READ shop."})
}

func TestAUserIsMadeAndRemovedBySCRAMCalls(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	admin := b.admin(superUser, passwordOf(superUser))
	logsIn := func() bool {
		_, err := b.admin("ann", "her password").BrokerMetadata(t.Context())
		return err == nil
	}
	made := check.Must(admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "ann", Mechanism: kadm.ScramSha512, Iterations: 5000, Password: "her password"}}))
	check.OK(t, made.Error())
	check.Same(t, "her credentials", check.Must(admin.DescribeUserSCRAMs(t.Context(), "ann"))["ann"].CredInfos, []kadm.CredInfo{{Mechanism: kadm.ScramSha512, Iterations: 5000}})
	check.Equal(t, "she logs in", logsIn(), true)
	hasCode(t, "by PLAIN too", logIn(b.dial(), plain, plainMessage("ann", "her password")).ErrorCode, nil)

	check.OK(t, check.Must(admin.AlterUserSCRAMs(t.Context(), []kadm.DeleteSCRAM{{User: "ann", Mechanism: kadm.ScramSha512}}, nil)).Error())
	check.Equal(t, "she logs in once removed", logsIn(), false)
}
