package schemas

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/server"
)

var (
	counter = record("R", `{"name":"n","type":"int"}`)
	named   = record("R", `{"name":"n","type":"int"},{"name":"name","type":"string","default":""}`)
)

// gateway stands before a broker's registry, and can fail.
type gateway struct {
	url      string
	down     atomic.Bool
	requests atomic.Int64
}

func newGateway(b *broker) *gateway {
	g, proxy := new(gateway), httputil.NewSingleHostReverseProxy(check.Must(url.Parse(b.api.RegistryURL())))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.requests.Add(1); g.down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	b.t.Cleanup(front.Close)
	g.url = front.URL
	return g
}

func (g *gateway) use(c *server.Config) { c.RegistryURL = g.url }

func TestAnUnknownSchemaIsMarkedUntilItIsKnown(t *testing.T) {
	b := start(t)
	b.createTopics("avro", "early")
	b.send("early", b.registerAvro("early-value", counter)(fields{"n": 1}))
	b.expectRows("early", `{"n":1}`)
	b.send("early", avroWriter(named, prefix(2))(fields{"n": 2, "name": "x"}))
	b.expect("SELECT n, _extra, _error FROM early WHERE _offset = 1",
		`{"n":null,"_extra":{"_value":"\u0000\u0000\u0000\u0000\u0002\u0004\u0002x"},"_error":"the message cannot be decoded: the registry has no schema 2"}`)

	b.registerAvro("early-value", named)
	b.expectRows("early", `{"n":1,"name":null}`, `{"n":2,"name":"x"}`)
}

func TestRebuildingDecodesWhatWasWrittenOutAsUnknown(t *testing.T) {
	b := start(t)
	b.createTopics("avro", "early")
	b.send("early", avroWriter(named, prefix(2))(fields{"n": 2, "name": "x"}), b.registerAvro("early-value", counter)(fields{"n": 1}))
	b.expect("SELECT count(n) AS decoded, count(_error) AS marked FROM early", `{"decoded":1,"marked":1}`)
	b.registerAvro("early-value", named)
	check.Must(b.api.Act(t.Context(), "early", client.RebuildTable))
	b.expectRows("early", `{"n":2,"name":"x"}`, `{"n":1,"name":null}`)
}

func TestARegistryThatIsDownLosesNothing(t *testing.T) {
	home := start(t)
	g := newGateway(home)
	b := start(t, g.use)
	b.createTopics("avro", "far")
	first, second := home.registerAvro("far-value", counter), home.registerAvro("far-value", named)
	b.send("far", first(fields{"n": 1}))
	b.expectRows("far", `{"n":1}`)

	g.down.Store(true)
	b.send("far", first(fields{"n": 2}))
	b.expectRows("far", `{"n":1}`, `{"n":2}`)
	b.send("far", second(fields{"n": 3, "name": "x"}))
	_, err := b.query("FROM far")
	check.Equal(t, fmt.Sprintf("%v names the registry", err), err != nil && strings.Contains(err.Error(), g.url), true)
	b.expect("SELECT count(*) AS n FROM topics.far", `{"n":3}`)

	g.down.Store(false)
	b.expectRows("far", `{"n":1,"name":null}`, `{"n":2,"name":null}`, `{"n":3,"name":"x"}`)
}

// Bare Avro that starts with a null or a true looks framed, with another id in each message.
func TestMessagesThatOnlyLookFramedCostFewRequests(t *testing.T) {
	const count = 3000
	home := start(t)
	g := newGateway(home)
	b := start(t, g.use)
	b.createTopics("avro", "bare")
	values := [][]byte{home.registerAvro("bare-value", counter)(fields{"n": 1})}
	for i := range count {
		values = append(values, fmt.Appendf([]byte{byte(i % 2)}, "%04d, and some more text", i))
	}
	b.send("bare", values...)
	b.expect("SELECT count(n) AS decoded, count(_error) AS marked FROM bare", `{"decoded":1,"marked":3000}`)
	check.Equal(t, fmt.Sprint(g.requests.Load(), " requests are few"), g.requests.Load() < count/3, true)

	b.send("bare", home.registerAvro("bare-value", named)(fields{"n": 2, "name": "x"}))
	b.expect("SELECT n FROM bare WHERE name = 'x'", `{"n":2}`)
}

func TestCopiedSchemasReadTheSameMessages(t *testing.T) {
	from, to := start(t), start(t)
	from.registerAvro("gone", `"int"`)
	check.Must(from.registry.DeleteSubject(t.Context(), "gone", sr.SoftDelete))
	check.Must(from.registry.DeleteSubject(t.Context(), "gone", sr.HardDelete))
	first, second := from.registerAvro("moved-value", counter), from.registerAvro("moved-value", named)
	check.OK(t, from.registry.DeleteSchema(t.Context(), "moved-value", 1, sr.SoftDelete))

	source, target := check.Must(registry.NewRemote(from.api.RegistryURL())), check.Must(registry.NewRemote(to.api.RegistryURL()))
	defer source.Close()
	defer target.Close()
	check.Must(registry.Copy(t.Context(), source, target))
	to.createTopics("avro", "moved")
	to.send("moved", first(fields{"n": 1}), second(fields{"n": 2, "name": "x"}))
	to.expectRows("moved", `{"n":1,"name":null}`, `{"n":2,"name":"x"}`)
}

func TestBrokersShareOneRegistry(t *testing.T) {
	database, store := pgtest.Start(t).NewDatabase(t), t.TempDir()
	shared := func(c *server.Config) { c.CatalogURL, c.StoreURL = database, store }
	brokers := []*broker{start(t, shared), start(t, shared)}
	brokers[0].createTopics("avro", "shared")

	// Both register the same schemas at once, and each schema gets one id.
	const schemas = 8
	var registering sync.WaitGroup
	for _, b := range brokers {
		registering.Go(func() {
			for i := range schemas {
				text := record(fmt.Sprint("R", i), `{"name":"n","type":"int"}`)
				registered, err := b.registry.CreateSchema(t.Context(), fmt.Sprint("kind", i), sr.Schema{Schema: text})
				if err == nil {
					err = b.kafka.ProduceSync(t.Context(), &kgo.Record{Topic: "shared", Value: avroWriter(text, prefix(registered.ID))(fields{"n": i})}).FirstErr()
				}
				if err != nil || registered.ID != i+1 || registered.Version != 1 {
					t.Errorf("schema %d: %+v, %v", i, registered, err)
				}
			}
		})
	}
	registering.Wait()
	for _, b := range brokers {
		b.expect("SELECT count(n) AS n, max(n) AS last FROM shared", `{"n":16,"last":7}`)
	}
	brokers[0].send("shared", brokers[0].registerAvro("shared-value", named)(fields{"n": 9, "name": "x"}))
	brokers[1].expect("SELECT n FROM shared WHERE name = 'x'", `{"n":9}`)
}
