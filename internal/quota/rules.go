package quota

import "github.com/penstock-io/penstock/internal/catalog"

// Kind is the traffic that a quota limits.
type Kind int8

// The kinds. Their numbers are stored.
const (
	Produce Kind = iota
	Consume
	kinds
)

// Rate is in bytes a second. Zero is no limit.
type Rate int64

// Quota is the limits set for one entity.
type Quota struct {
	Entity Entity      `json:"entity"`
	Rates  [kinds]Rate `json:"rates"` // by Kind
}

func (q Quota) empty() bool { return q.Rates == [kinds]Rate{} }

// rules is every quota at one moment. Once published it never changes.
type rules struct {
	version catalog.Version // of the count
	quotas  []Quota
	rates   [kinds]map[Entity]Rate
}

func newRules(version catalog.Version, quotas []Quota) *rules {
	r := &rules{version: version, quotas: quotas}
	for kind := range kinds {
		r.rates[kind] = map[Entity]Rate{}
		for _, q := range quotas {
			if q.Rates[kind] > 0 {
				r.rates[kind][q.Entity] = q.Rates[kind]
			}
		}
	}
	return r
}

// find returns the most specific quota of a kind that covers a client. As in
// Kafka the user counts first, and a name comes before a default.
func (r *rules) find(kind Kind, c Client) (Entity, Rate) {
	rates := r.rates[kind]
	if len(rates) == 0 {
		return Entity{}, 0
	}
	for _, user := range [...]Part{{Named, c.User}, {Scope: Default}, {Scope: Shared}} {
		for _, id := range [...]Part{{Named, c.ID}, {Scope: Default}, {Scope: Shared}} {
			if rate, found := rates[Entity{user, id}]; found {
				return Entity{user, id}, rate
			}
		}
	}
	return Entity{}, 0
}
