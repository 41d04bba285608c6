package kafka

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

// errNoAuthorizer is Kafka's answer when it has none. MirrorMaker and consoles take it to mean that there are no ACLs.
var errNoAuthorizer = refusef(kerr.SecurityDisabled, "No Authorizer is configured on the broker")

func (s *Server) mayUseACLs(ctx context.Context) error {
	if !s.Guard.Enabled() {
		return errNoAuthorizer
	}
	return may(ctx).cluster()
}

// describeACLs serves DescribeAcls v0-3.
func (s *Server) describeACLs(ctx context.Context, req *kmsg.DescribeACLsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeACLsResponse)
	rules, err := withFilter(s.mayUseACLs(ctx), kmsg.DeleteACLsRequestFilter{
		ResourceType: req.ResourceType, ResourceName: req.ResourceName, ResourcePatternType: req.ResourcePatternType,
		Principal: req.Principal, Host: req.Host, Operation: req.Operation, PermissionType: req.PermissionType,
	}, func(f acl.Filter) ([]acl.Rule, error) { return s.Guard.Rules(ctx, f) })
	if resp.ErrorCode, resp.ErrorMessage = wireCode(err), wireMessage(err); err != nil {
		return resp
	}
	byResource := func(a, b acl.Rule) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(patternOf(a), patternOf(b)))
	}
	slices.SortStableFunc(rules, byResource)
	for i, r := range rules {
		if i == 0 || byResource(rules[i-1], r) != 0 {
			resp.Resources = append(resp.Resources, kmsg.DescribeACLsResponseResource{
				ResourceType: kmsg.ACLResourceType(r.Kind), ResourceName: r.Name, ResourcePatternType: patternOf(r),
			})
		}
		last := &resp.Resources[len(resp.Resources)-1]
		last.ACLs = append(last.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: string(r.Principal), Host: r.Host, Operation: kmsg.ACLOperation(r.Operation), PermissionType: permissionOf(r),
		})
	}
	return resp
}

// createACLs serves CreateAcls v0-3. Those that are valid are added together.
func (s *Server) createACLs(ctx context.Context, req *kmsg.CreateACLsRequest) kmsg.Response {
	resp, denied := req.ResponseKind().(*kmsg.CreateACLsResponse), s.mayUseACLs(ctx)
	errs := make([]error, len(req.Creations))
	var valid []acl.Rule
	for i, asked := range req.Creations {
		r, err := ruleOf(asked)
		if errs[i] = cmp.Or(denied, err); errs[i] == nil {
			valid = append(valid, r)
		}
	}
	var failure error
	if len(valid) > 0 {
		failure = s.Guard.AddRules(ctx, may(ctx).who, valid...)
	}
	for _, err := range errs {
		err = cmp.Or(err, failure)
		resp.Results = append(resp.Results, kmsg.CreateACLsResponseResult{ErrorCode: wireCode(err), ErrorMessage: wireMessage(err)})
	}
	return resp
}

// deleteACLs serves DeleteAcls v0-3.
func (s *Server) deleteACLs(ctx context.Context, req *kmsg.DeleteACLsRequest) kmsg.Response {
	resp, denied := req.ResponseKind().(*kmsg.DeleteACLsResponse), s.mayUseACLs(ctx)
	for _, asked := range req.Filters {
		removed, err := withFilter(denied, asked, func(f acl.Filter) ([]acl.Rule, error) { return s.Guard.RemoveRules(ctx, may(ctx).who, f) })
		result := kmsg.DeleteACLsResponseResult{ErrorCode: wireCode(err), ErrorMessage: wireMessage(err)}
		for _, r := range removed {
			result.MatchingACLs = append(result.MatchingACLs, kmsg.DeleteACLsResponseResultMatchingACL{
				ResourceType: kmsg.ACLResourceType(r.Kind), ResourceName: r.Name, ResourcePatternType: patternOf(r),
				Principal: string(r.Principal), Host: r.Host, Operation: kmsg.ACLOperation(r.Operation), PermissionType: permissionOf(r),
			})
		}
		resp.Results = append(resp.Results, result)
	}
	return resp
}

func patternOf(r acl.Rule) kmsg.ACLResourcePatternType {
	if r.Prefixed {
		return kmsg.ACLResourcePatternTypePrefixed
	}
	return kmsg.ACLResourcePatternTypeLiteral
}

func permissionOf(r acl.Rule) kmsg.ACLPermissionType {
	if r.Deny {
		return kmsg.ACLPermissionTypeDeny
	}
	return kmsg.ACLPermissionTypeAllow
}

func ruleOf(asked kmsg.CreateACLsRequestCreation) (acl.Rule, error) {
	r := acl.Rule{
		Resource: acl.Resource{Kind: acl.Kind(asked.ResourceType), Name: asked.ResourceName},
		Prefixed: asked.ResourcePatternType == kmsg.ACLResourcePatternTypePrefixed, Deny: asked.PermissionType == kmsg.ACLPermissionTypeDeny,
		Principal: acl.Principal(asked.Principal), Host: asked.Host, Operation: acl.Operation(asked.Operation),
	}
	if patternOf(r) != asked.ResourcePatternType || permissionOf(r) != asked.PermissionType {
		return r, refusef(kerr.InvalidRequest, "an ACL is literal or prefixed, and allows or denies")
	}
	return r, r.Check()
}

// withFilter calls do with a request's filter, unless the request is denied or the filter can select nothing.
func withFilter(denied error, asked kmsg.DeleteACLsRequestFilter, do func(acl.Filter) ([]acl.Rule, error)) ([]acl.Rule, error) {
	switch {
	case denied != nil:
		return nil, denied
	case asked.ResourceType <= 0 || asked.Operation <= 0 ||
		asked.ResourcePatternType < kmsg.ACLResourcePatternTypeAny || asked.ResourcePatternType > kmsg.ACLResourcePatternTypePrefixed ||
		asked.PermissionType < kmsg.ACLPermissionTypeAny || asked.PermissionType > kmsg.ACLPermissionTypeAllow:
		return nil, refusef(kerr.InvalidRequest, "the filter has an unknown resource type, pattern type, operation or permission")
	case slices.ContainsFunc([]*string{asked.ResourceName, asked.Principal, asked.Host}, func(s *string) bool { return s != nil && *s == "" }):
		return nil, nil // only null stands for any
	}
	f := acl.Filter{Pattern: acl.Pattern(asked.ResourcePatternType), Principal: acl.Principal(emptyIfNull(asked.Principal)), Host: emptyIfNull(asked.Host)}
	if f.Name = emptyIfNull(asked.ResourceName); asked.ResourceType != kmsg.ACLResourceTypeAny {
		f.Kind = acl.Kind(asked.ResourceType)
	}
	if asked.Operation != kmsg.ACLOperationAny {
		f.Operation = acl.Operation(asked.Operation)
	}
	if asked.PermissionType != kmsg.ACLPermissionTypeAny {
		f.Deny = new(asked.PermissionType == kmsg.ACLPermissionTypeDeny)
	}
	return do(f)
}
