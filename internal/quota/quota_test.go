package quota

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
)

var (
	ann, app     = Part{Named, "ann"}, Part{Named, "app"}
	each, shared = Part{Scope: Default}, Part{Scope: Shared}
	annsApp      = Client{"ann", "app"}
)

func open(t *testing.T) *Quotas { return check.Must(Open(t.Context(), catalogtest.New(t))) }

func producing(e Entity, rate Rate) Change { return Change{e, map[Kind]Rate{Produce: rate}} }

func TestPrecedenceIsKafkas(t *testing.T) {
	order := []Entity{{ann, app}, {ann, each}, {ann, shared}, {each, app}, {each, each}, {each, shared}, {shared, app}, {shared, each}}
	q := open(t)
	for i, e := range order {
		check.OK(t, q.Alter(t.Context(), producing(e, Rate(i+1))))
	}
	check.Equal(t, "another user's limit", q.Limit(Produce, Client{"bob", "app"}), 4)
	check.Equal(t, "the limit of another kind", q.Limit(Consume, annsApp), 0)
	for i, e := range order {
		check.Equal(t, "limit", q.Limit(Produce, annsApp), Rate(i+1))
		check.OK(t, q.Alter(t.Context(), producing(e, 0)))
	}
	check.Equal(t, "wait with no quota", q.Charge(Produce, annsApp, 1<<40, start), 0)
	check.Equal(t, "quotas left", len(check.Must(q.All(t.Context()))), 0)
}

func TestWhoSharesAnAllowance(t *testing.T) {
	for _, tc := range []struct {
		name   string
		entity Entity
		other  Client
		shares bool
	}{
		{"a user's clients", Entity{ann, shared}, Client{"ann", "other"}, true},
		{"a user's clients under a default for users", Entity{each, shared}, Client{"ann", "other"}, true},
		{"two users under it", Entity{each, shared}, Client{"bob", "app"}, false},
		{"a client id's users", Entity{shared, each}, Client{"bob", "app"}, true},
		{"two ids under a default for ids", Entity{shared, each}, Client{"ann", ""}, false},
		{"a user's clients under a default for them", Entity{ann, each}, Client{"ann", "other"}, false},
	} {
		q := open(t)
		check.OK(t, q.Alter(t.Context(), producing(tc.entity, 100)))
		check.Equal(t, "the first wait", q.Charge(Produce, annsApp, 1100, start), time.Second)
		check.Equal(t, tc.name, q.Charge(Produce, tc.other, 1, start) > 0, tc.shares)
	}
}

func TestBrokersShareQuotasAndLoseNoChange(t *testing.T) {
	first := open(t)
	second, e := check.Must(Open(t.Context(), first.catalog)), Entity{User: ann}
	var changing sync.WaitGroup
	for kind, q := range map[Kind]*Quotas{Produce: first, Consume: second} {
		changing.Go(func() {
			for rate := range Rate(50) {
				if err := q.Alter(t.Context(), Change{e, map[Kind]Rate{kind: rate + 1}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	changing.Wait()
	for _, q := range []*Quotas{first, second} {
		check.Same(t, "quotas", check.Must(q.All(t.Context())), []Quota{{e, [kinds]Rate{50, 50}}})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	q := open(t)
	for _, bad := range []Change{
		producing(Entity{}, 1), producing(Entity{User: ann}, -1), {Entity{User: ann}, map[Kind]Rate{kinds: 1}},
		producing(Entity{User: Part{Named, ""}}, 1), producing(Entity{User: Part{Named, "\xff"}}, 1),
		producing(Entity{ClientID: Part{Named, strings.Repeat("x", maxNameBytes+1)}}, 1),
	} {
		check.Is(t, q.Alter(t.Context(), producing(Entity{ann, app}, 1), bad), ErrInvalid)
	}
	check.Equal(t, "limit", q.Limit(Produce, annsApp), 0)

	var most []Change
	for i := range maxEntities {
		most = append(most, producing(Entity{User: Part{Named, strconv.Itoa(i)}}, 1))
	}
	check.OK(t, q.Alter(t.Context(), append(most, most[0])...))
	check.Is(t, q.Alter(t.Context(), producing(Entity{User: ann}, 1)), ErrInvalid)
	check.OK(t, q.Alter(t.Context(), producing(Entity{User: ann}, 1), producing(most[0].Entity, 0)))
}

func TestFormat1IsStillRead(t *testing.T) {
	c := catalogtest.New(t)
	var b catalog.Batch
	b.Put("q/n", []byte("\x011"))
	b.Put("q/e/2ann/1", []byte("\x01"+`{"entity":{"user":{"scope":2,"name":"ann"},"clientId":{"scope":1}},"rates":[0,7]}`))
	check.Must(c.Commit(t.Context(), &b))
	q := check.Must(Open(t.Context(), c))
	check.OK(t, q.Alter(t.Context(), producing(Entity{ann, each}, 3)))
	check.Same(t, "quotas", check.Must(q.All(t.Context())), []Quota{{Entity{ann, each}, [kinds]Rate{3, 7}}})
}
