package log_test

import (
	"os"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func newSealedFixture(t *testing.T) *fixture {
	keys := check.Must(seal.ParseKeys("keys", strings.Repeat("ab", 32)))
	f := &fixture{
		t: t, store: storetest.NewFaulty(keys.Store(storetest.New(t)).(store.Directory)),
		catalog: &catalogtest.Faulty{Catalog: keys.Catalog(catalogtest.New(t))},
	}
	return f.anotherBroker()
}

func TestAnotherBrokerReadsAnOpenSealedSegment(t *testing.T) {
	f := newSealedFixture(t)
	events := f.Topic("events", 1)
	var want []string
	for _, size := range []int{10, 3960, 3980, 4000, 4100, 300_000, 10} {
		want = append(want, numbered(log.Offset(len(want)), size))
		f.fill(events, 1, size)
	}
	check.Same(t, "values", f.anotherBroker().consume(first(events), 0, 1<<20), want)
}

func TestASealedBlockThatDoesNotOpenSparesItsNeighbours(t *testing.T) {
	f := newSealedFixture(t)
	events, other := f.Topic("events", 1), f.Topic("other", 1)
	f.fill(events, 1, 10)
	f.fill(other, 1, 10)
	f.fill(events, 1, 10)
	for name := range storetest.Sizes(t, f.store, "log") {
		data := check.Must(os.ReadFile(f.store.Path(name)))
		data[store.Alignment+100] ^= 1 // a small flush takes one block
		check.OK(t, os.WriteFile(f.store.Path(name), data, 0))
	}
	cold := f.anotherBroker()
	check.Same(t, "values", cold.consume(first(events), 0, 1<<20), []string{numbered(0, 10), numbered(1, 10)})
	_, err := cold.fetch(first(other), 0, 1<<20)
	check.Is(t, err, codec.ErrDamaged)
}
