package topic_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestCreate(t *testing.T) {
	r := open(t, catalogtest.New(t))
	create(t, r, "shop.orders")
	for _, tc := range []struct {
		name string
		spec topic.Spec
		want error
	}{
		{"the longest name", spec(strings.Repeat("a", 249)), nil},
		{"names differ by case", spec("Shop.orders"), nil},
		{"more replicas than brokers", topic.Spec{Name: "wide", Partitions: topic.MaxPartitions, ReplicationFactor: 3}, nil},
		{"a taken name", spec("shop.orders"), topic.ErrExists},
		{"an underscore for a dot", spec("shop_orders"), topic.ErrInvalidName},
		{"an empty name", spec(""), topic.ErrInvalidName},
		{"two dots", spec(".."), topic.ErrInvalidName},
		{"a name too long", spec(strings.Repeat("a", 250)), topic.ErrInvalidName},
		{"a slash", spec("a/b"), topic.ErrInvalidName},
		{"a letter outside ASCII", spec("café"), topic.ErrInvalidName},
		{"no partitions", topic.Spec{Name: "a", ReplicationFactor: 1}, topic.ErrInvalidPartitions},
		{"too many partitions", topic.Spec{Name: "a", Partitions: topic.MaxPartitions + 1, ReplicationFactor: 1}, topic.ErrInvalidPartitions},
		{"no replicas", topic.Spec{Name: "a", Partitions: 1}, topic.ErrInvalidReplicationFactor},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, validateOnly := range []bool{true, false} {
				tc.spec.ValidateOnly = validateOnly
				_, err := r.Create(t.Context(), tc.spec)
				check.Is(t, err, tc.want)
			}
		})
	}
	check.Equal(t, "topics", len(r.All()), 4)
}

func TestOptionsFillWhatASpecLeavesOut(t *testing.T) {
	options := topic.Options{DefaultPartitions: 6, TablePattern: regexp.MustCompile(`^events\.`)}
	r := check.Must(topic.Open(t.Context(), catalogtest.New(t), options))
	check.Equal(t, "partitions", create(t, r, "a").Partitions, 6)
	check.Equal(t, "a matching name", create(t, r, "events.a").Settings.TableFormat, "json")
	check.Equal(t, "one that opts out", create(t, r, "events.b", "table.format=").Settings.TableFormat, "")
	check.Equal(t, "another name", create(t, r, "logs").Settings.TableFormat, "")

	_, err := topic.Open(t.Context(), catalogtest.New(t), topic.Options{DefaultPartitions: -2})
	check.Is(t, err, topic.ErrInvalidPartitions)
}

func TestGrowOnlyAddsPartitions(t *testing.T) {
	r := open(t, catalogtest.New(t))
	old := create(t, r, "a")
	grown := check.Must(r.Grow(t.Context(), old.ID, topic.Growth{Partitions: 3}))
	check.Equal(t, "the version changed", grown.Version != old.Version, true)
	check.Equal(t, "partitions of the earlier value", old.Partitions, 1)

	for _, count := range []int32{-1, 2, 3, topic.MaxPartitions + 1} {
		_, err := r.Grow(t.Context(), old.ID, topic.Growth{Partitions: count})
		check.Is(t, err, topic.ErrInvalidPartitions)
	}
	check.Must(r.Grow(t.Context(), old.ID, topic.Growth{Partitions: 9, ValidateOnly: true}))
	check.Same(t, "topic", check.Must(r.Get(t.Context(), "a")), grown)
}

func TestDeleteFreesTheNameAndLeavesAMarker(t *testing.T) {
	ctx, c := t.Context(), catalogtest.New(t)
	r := open(t, c)
	old := create(t, r, "a.b")
	check.OK(t, r.Delete(ctx, old.ID))
	check.Is(t, r.Delete(ctx, old.ID), topic.ErrUnknown)
	check.Equal(t, "the record exists", check.Must(catalog.GetOne(ctx, c, topic.Key(old.ID))).Exists(), false)
	check.Equal(t, "the id was reused", create(t, r, "a_b").ID == old.ID, false)
	check.Same(t, "deleted", check.Must(topic.Deleted(ctx, c)), []topic.ID{old.ID})

	var b catalog.Batch
	topic.Forget(&b, old.ID)
	check.Must(c.Commit(ctx, &b))
	check.Equal(t, "deleted after Forget", len(check.Must(topic.Deleted(ctx, c))), 0)
}

func TestObserversShareTheBatch(t *testing.T) {
	ctx, c := t.Context(), catalogtest.New(t)
	r := open(t, c)
	refusal := errors.New("refused")
	r.Observe(func(_ context.Context, _ catalog.Reader, before, after *topic.Topic, b *catalog.Batch) error {
		switch {
		case before == nil:
			b.Put("seen", []byte(after.Name))
		case after == nil:
			b.Delete("seen")
		default:
			return refusal
		}
		return nil
	})
	seen := func() catalog.Version { return check.Must(catalog.GetOne(ctx, c, "seen")).Version }

	created := create(t, r, "a")
	check.Equal(t, "version of the observer's key", seen(), created.Version)

	for _, validateOnly := range []bool{true, false} {
		_, err := r.Grow(ctx, created.ID, topic.Growth{Partitions: 2, ValidateOnly: validateOnly})
		check.Is(t, err, refusal)
	}
	check.Same(t, "topic after a refusal", check.Must(topic.Read(ctx, c, created.ID)), created)

	check.OK(t, r.Delete(ctx, created.ID))
	check.Equal(t, "version of the observer's key", seen(), catalog.Absent)
}

func TestALostReplyLeavesTheCacheTrue(t *testing.T) {
	c := &catalogtest.Faulty{Catalog: catalogtest.New(t)}
	r := open(t, c)
	created := create(t, r, "a")
	c.Inject(func(*catalog.Batch) catalogtest.Fault { return catalogtest.LoseReply })
	check.Is(t, r.Delete(t.Context(), created.ID), catalog.ErrUnavailable)
	_, err := r.Get(t.Context(), "a")
	check.Is(t, err, topic.ErrUnknown)
}
