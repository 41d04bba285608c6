package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// features are what clients look for before they use KIP-848 groups and KIP-890
// transactions. None is given a least level of 0, which the Java client 3.6 cannot read.
var features = []kmsg.ApiVersionsResponseSupportedFeature{
	{Name: "group.version", MinVersion: 1, MaxVersion: 1},
	{Name: "transaction.version", MinVersion: 1, MaxVersion: 2},
}

// apiVersions serves ApiVersions v0-4.
func (s *Server) apiVersions(_ context.Context, req *kmsg.ApiVersionsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ApiVersionsResponse)
	for _, key := range slices.Sorted(maps.Keys(s.apis)) {
		resp.ApiKeys = append(resp.ApiKeys, s.apis[key].advertised())
	}
	resp.SupportedFeatures, resp.FinalizedFeaturesEpoch = features, 1
	for _, f := range features {
		resp.FinalizedFeatures = append(resp.FinalizedFeatures, kmsg.ApiVersionsResponseFinalizedFeature{
			Name: f.Name, MinVersionLevel: f.MaxVersion, MaxVersionLevel: f.MaxVersion,
		})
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
