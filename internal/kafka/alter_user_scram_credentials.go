package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
)

// alterUserSCRAMCredentials serves AlterUserScramCredentials v0. Each user's changes are made all
// or none. Unlike in Kafka, one request may change both of a user's mechanisms.
func (s *Server) alterUserSCRAMCredentials(ctx context.Context, req *kmsg.AlterUserSCRAMCredentialsRequest) kmsg.Response {
	var names []string
	changes, refusals := map[string]auth.Credentials{}, map[string]error{}
	add := func(name string, number int8, c *auth.Credential) {
		if changes[name] == nil {
			names, changes[name] = append(names, name), auth.Credentials{}
		}
		mechanism, known := scramMechanisms[number]
		if _, repeated := changes[name][mechanism]; !known {
			refusals[name] = refusef(kerr.UnsupportedSaslMechanism, "there is no SCRAM mechanism %d", number)
		} else if repeated {
			refusals[name] = refusef(kerr.DuplicateResource, "the request changes one credential more than once")
		}
		changes[name][mechanism] = c
	}
	for _, d := range req.Deletions {
		add(d.Name, d.Mechanism, nil)
	}
	for _, u := range req.Upsertions {
		add(u.Name, u.Mechanism, new(scramMechanisms[u.Mechanism].Salted(u.SaltedPassword, u.Salt, int(u.Iterations))))
		if len(u.SaltedPassword) == 0 {
			refusals[u.Name] = refusef(kerr.UnacceptableCredential, "the salted password is empty")
		}
	}
	resp, denied := req.ResponseKind().(*kmsg.AlterUserSCRAMCredentialsResponse), may(ctx).cluster()
	for _, name := range names {
		err := cmp.Or(denied, refusals[name])
		if err == nil {
			err = s.Guard.ChangeUser(ctx, may(ctx).who, name, changes[name])
		}
		resp.Results = append(resp.Results, kmsg.AlterUserSCRAMCredentialsResponseResult{User: name, ErrorCode: wireCode(err), ErrorMessage: wireMessage(err)})
	}
	return resp
}
