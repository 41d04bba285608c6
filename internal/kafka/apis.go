package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

// api is one kind of request, the versions of it that are served, and who may make it.
type api struct {
	key                    int16
	minVersion, maxVersion int16
	needs                  rule
	handle                 func(*Server, context.Context, kmsg.Request) kmsg.Response
}

// serve makes an entry of the table that drives dispatch, authorization and ApiVersions.
func serve[R kmsg.Request](minVersion, maxVersion int16, handle func(*Server, context.Context, R) kmsg.Response, needs rule) api {
	var kind R
	return api{kind.Key(), minVersion, maxVersion, needs, func(s *Server, ctx context.Context, req kmsg.Request) kmsg.Response {
		return handle(s, ctx, req.(R))
	}}
}

var logAPIs = []api{
	// The connection serves Produce itself. It is advertised from v0, though no
	// version before 3 is taken: librdkafka will not compress otherwise.
	{key: int16(kmsg.Produce), minVersion: 0, maxVersion: 13, needs: rule{acl.Topic: acl.Write, acl.TransactionalID: acl.Write}},
	serve(4, 18, (*Server).fetch, rule{acl.Topic: acl.Read}),
	serve(0, 10, (*Server).listOffsets, rule{acl.Topic: acl.Describe}),
	serve(0, 13, (*Server).metadata, rule{acl.Topic: acl.Describe}),
	serve(0, 4, (*Server).offsetForLeaderEpoch, rule{acl.Topic: acl.Describe}),
	serve(0, 4, (*Server).apiVersions, anyone),
	serve(0, 1, (*Server).saslHandshake, anyone),
	serve(0, 2, (*Server).saslAuthenticate, anyone),
}

func servedAPIs() map[int16]api {
	byKey := map[int16]api{}
	for _, a := range slices.Concat(logAPIs, txnAPIs, groupAPIs, adminAPIs) {
		byKey[a.key] = a
	}
	return byKey
}

func (a api) serves(version int16) bool { return a.minVersion <= version && version <= a.maxVersion }
