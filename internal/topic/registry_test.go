package topic_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestAMissAsksTheCatalog(t *testing.T) {
	c := catalogtest.New(t)
	here, elsewhere := open(t, c), open(t, c)
	a := create(t, elsewhere, "a")
	check.Same(t, "by name", check.Must(here.Get(t.Context(), "a")), a)
	b := create(t, elsewhere, "b")
	check.Same(t, "by id", check.Must(here.GetByID(t.Context(), b.ID)), b)

	_, err := here.Get(t.Context(), "c")
	check.Is(t, err, topic.ErrUnknown)
	_, err = here.GetByID(t.Context(), topic.ID{1})
	check.Is(t, err, topic.ErrUnknown)
}

func TestRefreshKeepsTheTopicsThatDidNotChange(t *testing.T) {
	c := catalogtest.New(t)
	here, elsewhere := open(t, c), open(t, c)
	create(t, here, "a")
	decoded := here.All()[0]
	create(t, elsewhere, "b")
	check.OK(t, here.Refresh(t.Context()))
	check.Equal(t, "the cached topic", here.All()[0], decoded)
}

// The lags lie on both sides of the 256 changes that the journal remembers.
func TestRefreshCatchesUpFromAnyDistance(t *testing.T) {
	ctx, c := t.Context(), catalogtest.New(t)
	here, elsewhere := open(t, c), open(t, c)
	random := rand.New(rand.NewPCG(1, 2))
	for _, lag := range []int{1, 2, 30, 255, 256, 257, 600, 1} {
		create(t, elsewhere, fmt.Sprint("first-of-", lag, "-", len(elsewhere.All())))
		for range lag - 1 {
			name := fmt.Sprint("t", random.IntN(20))
			switch existing, err := elsewhere.Get(ctx, name); {
			case err != nil:
				create(t, elsewhere, name)
			case random.IntN(2) == 0:
				check.OK(t, elsewhere.Delete(ctx, existing.ID))
			default:
				check.Must(elsewhere.Grow(ctx, existing.ID, topic.Growth{Partitions: existing.Partitions + 1}))
			}
		}
		check.OK(t, here.Refresh(ctx))
		stored := check.Must(topic.ReadAll(ctx, c))
		check.Same(t, fmt.Sprint("topics after a lag of ", lag), here.All(), stored)
		for _, want := range stored {
			check.Same(t, "by id", check.Must(here.GetByID(ctx, want.ID)), want)
		}
	}
	check.Equal(t, "journal entries", len(check.Must(c.Scan(ctx, catalog.Prefix("t/c/")))), 256)
}

func TestRacingRegistriesLoseNoChange(t *testing.T) {
	const brokers, rounds = 4, 25
	ctx, c := t.Context(), catalogtest.New(t)
	shared := create(t, open(t, c), "shared")
	var created atomic.Int32
	var wg sync.WaitGroup
	for broker := range brokers {
		r := open(t, c)
		wg.Go(func() {
			for round := range rounds {
				if _, err := r.Create(ctx, spec(fmt.Sprint("t", round))); err == nil {
					created.Add(1)
				} else if !errors.Is(err, topic.ErrExists) {
					t.Error(err)
				}
				add := topic.Edit{Op: topic.Append, Name: "leader.replication.throttled.replicas", Value: fmt.Sprintf("%02d:%d", round, broker)}
				if _, err := r.Alter(ctx, shared.ID, topic.Alteration{Edits: []topic.Edit{add}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	check.Equal(t, "creations that won", created.Load(), rounds)
	list := check.Must(topic.Read(ctx, c, shared.ID)).Configs["leader.replication.throttled.replicas"]
	check.Equal(t, "length of the list", len(list+","), brokers*rounds*len("00:0,"))
}

func TestStoredFormats(t *testing.T) {
	const record = `{"id":"AQAAAAAAAAAAAAAAAAAAAA","name":"a","partitions":2,"replication_factor":3,"configs":{"table.format":"json"}}`
	c, id := catalogtest.New(t), topic.ID{1}
	read := func(value string) (*topic.Topic, error) {
		var b catalog.Batch
		b.Put(topic.Key(id), []byte(value))
		check.Must(c.Commit(t.Context(), &b))
		return topic.Read(t.Context(), c, id)
	}
	got := check.Must(read("\x01" + record))
	check.Same(t, "format 1", []any{got.ID, got.Name, got.Partitions, got.ReplicationFactor, got.Settings.TableFormat},
		[]any{id, "a", int32(2), int16(3), "json"})

	_, err := read("\x02" + record)
	check.Is(t, err, codec.ErrFormatTooNew)
}
