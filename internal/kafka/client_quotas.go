package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/quota"
)

// The types of the parts of a quota's entity (KIP-546).
const (
	userEntity     = "user"
	clientIDEntity = "client-id"
	ipEntity       = "ip"
)

// quotaKeys has Kafka's name for each quota.Kind.
var quotaKeys = []string{quota.Produce: "producer_byte_rate", quota.Consume: "consumer_byte_rate"}

func quotaKind(key string) (quota.Kind, error) {
	kind := slices.Index(quotaKeys, key)
	if kind < 0 {
		return 0, refusef(kerr.InvalidRequest, "%.100q is not enforced here, so it cannot be set; the quotas are producer_byte_rate and consumer_byte_rate", key)
	}
	return quota.Kind(kind), nil
}

// entityPart returns an entity's part of a type, or nil if it has no such type.
func entityPart(e *quota.Entity, entityType string) *quota.Part {
	switch entityType {
	case userEntity:
		return &e.User
	case clientIDEntity:
		return &e.ClientID
	}
	return nil
}

// partNamed reads a name from the protocol, where null is the default.
func partNamed(name *string) quota.Part {
	if name == nil {
		return quota.Part{Scope: quota.Default}
	}
	return quota.Part{Scope: quota.Named, Name: *name}
}
