package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// api is one kind of request and the versions of it that are served.
type api struct {
	key                    int16
	minVersion, maxVersion int16
	handle                 func(*Server, context.Context, kmsg.Request) kmsg.Response
}

// serve makes an entry of the table that drives both dispatch and ApiVersions.
func serve[R kmsg.Request](minVersion, maxVersion int16, handle func(*Server, context.Context, R) kmsg.Response) api {
	var kind R
	return api{kind.Key(), minVersion, maxVersion, func(s *Server, ctx context.Context, req kmsg.Request) kmsg.Response {
		return handle(s, ctx, req.(R))
	}}
}

var logAPIs = []api{
	// The connection serves Produce itself. It is advertised from v0, though no
	// version before 3 is taken: librdkafka will not compress otherwise.
	{key: int16(kmsg.Produce), minVersion: 0, maxVersion: 13},
	serve(4, 18, (*Server).fetch),
	serve(0, 10, (*Server).listOffsets),
	serve(0, 13, (*Server).metadata),
	serve(0, 4, (*Server).offsetForLeaderEpoch),
	serve(0, 4, (*Server).apiVersions),
}

func servedAPIs() map[int16]api {
	byKey := map[int16]api{}
	for _, a := range slices.Concat(logAPIs, txnAPIs, groupAPIs, adminAPIs) {
		byKey[a.key] = a
	}
	return byKey
}

func (a api) serves(version int16) bool { return a.minVersion <= version && version <= a.maxVersion }
