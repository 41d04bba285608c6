package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// aclsPerRequest keeps each request well within any broker's limit.
const aclsPerRequest = 500

// CopyACLs gives the target the source's ACLs, but for those that name a topic
// that is left out. It removes none, and returns how many it has copied.
func (m *Import) CopyACLs(ctx context.Context) (int, error) {
	all, err := m.source.acls(ctx)
	switch {
	case errors.Is(err, kerr.SecurityDisabled):
		return 0, nil
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		m.report.problemf("the source's ACLs cannot be read without Describe on its cluster; --no-acls leaves them behind")
		return 0, nil
	case err != nil:
		return 0, fmt.Errorf("read the source's ACLs: %w", err)
	}
	all = slices.DeleteFunc(all, func(r kmsg.CreateACLsRequestCreation) bool {
		return r.ResourceType == kmsg.ACLResourceTypeTopic && r.ResourcePatternType == kmsg.ACLResourcePatternTypeLiteral &&
			r.ResourceName != "*" && r.PermissionType == kmsg.ACLPermissionTypeAllow && !m.config.selects(r.ResourceName)
	})
	// Denials go first, and nothing follows one that fails, so the target never allows more than the source does.
	denials := slices.DeleteFunc(slices.Clone(all), func(r kmsg.CreateACLsRequestCreation) bool { return r.PermissionType != kmsg.ACLPermissionTypeDeny })
	grants := slices.DeleteFunc(slices.Clone(all), func(r kmsg.CreateACLsRequestCreation) bool { return r.PermissionType == kmsg.ACLPermissionTypeDeny })
	for _, some := range [][]kmsg.CreateACLsRequestCreation{denials, grants} {
		for chunk := range slices.Chunk(some, aclsPerRequest) {
			if err := m.target.addACLs(ctx, chunk); errors.Is(err, kerr.SecurityDisabled) {
				m.report.notef("The source's ACLs are left behind, since the target runs without --auth.")
				return 0, nil
			} else if err != nil {
				return 0, fmt.Errorf("copy the ACLs: %w", err)
			}
		}
	}
	for _, r := range all {
		if kind, _, _ := strings.Cut(r.Principal, ":"); kind != "User" {
			m.report.problemf("the ACLs of %s have no effect on the target, where every principal is a User", r.Principal)
		}
	}
	return len(all), nil
}

func (c *cluster) borrow() (_ *kgo.Client, giveBack func()) {
	client := <-c.fetchers
	return client, func() { c.fetchers <- client }
}

// acls returns them in the form that creates them.
func (c *cluster) acls(ctx context.Context) (all []kmsg.CreateACLsRequestCreation, _ error) {
	client, giveBack := c.borrow()
	defer giveBack()
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(versions.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == kmsg.DescribeACLs.Int16() }) {
		return nil, kerr.SecurityDisabled
	}
	req := kmsg.NewPtrDescribeACLsRequest()
	req.ResourceType, req.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
	req.Operation, req.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, on := range resp.Resources {
		for _, r := range on.ACLs {
			all = append(all, kmsg.CreateACLsRequestCreation{
				ResourceType: on.ResourceType, ResourceName: on.ResourceName, ResourcePatternType: on.ResourcePatternType,
				Principal: r.Principal, Host: r.Host, Operation: r.Operation, PermissionType: r.PermissionType,
			})
		}
	}
	return all, kerr.ErrorForCode(resp.ErrorCode)
}

func (c *cluster) addACLs(ctx context.Context, acls []kmsg.CreateACLsRequestCreation) error {
	client, giveBack := c.borrow()
	defer giveBack()
	req := kmsg.NewPtrCreateACLsRequest()
	req.Creations = acls
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for i, result := range resp.Results[:min(len(resp.Results), len(acls))] {
		if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
			return fmt.Errorf("the one for %s on %s: %w", acls[i].Principal, acls[i].ResourceName, err)
		}
	}
	return nil
}
