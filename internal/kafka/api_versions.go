package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// apiVersions serves ApiVersions v0-4. It advertises no features.
func (s *Server) apiVersions(_ context.Context, req *kmsg.ApiVersionsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ApiVersionsResponse)
	for _, key := range slices.Sorted(maps.Keys(s.apis)) {
		resp.ApiKeys = append(resp.ApiKeys, s.apis[key].advertised())
	}
	return resp
}

// unsupportedAPIVersions answers, at v0, a version of ApiVersions that is too new.
func (s *Server) unsupportedAPIVersions() kmsg.Response {
	return &kmsg.ApiVersionsResponse{
		ErrorCode: kerr.UnsupportedVersion.Code,
		ApiKeys:   []kmsg.ApiVersionsResponseApiKey{s.apis[int16(kmsg.ApiVersions)].advertised()},
	}
}

func (a api) advertised() kmsg.ApiVersionsResponseApiKey {
	return kmsg.ApiVersionsResponseApiKey{ApiKey: a.key, MinVersion: a.minVersion, MaxVersion: a.maxVersion}
}
