package events

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/trigger"
	"github.com/penstock-io/penstock/internal/wire"
)

func createTrigger(u *servertest.User, f *function, spec wire.TriggerSpec) (secret string) {
	spec.Name, spec.Topic, spec.URL, spec.BackoffMs = "hook", "t", f.URL+"/hooks/a?code=private", 1
	secret, err := u.API.CreateTrigger(u.Context(), spec)
	check.OK(u, err)
	return secret
}

func awaitTrigger(u *servertest.User, what string, holds func(wire.Trigger) bool) {
	u.Helper()
	check.Eventually(u, what, func() bool { return holds(check.Must(u.API.Triggers(u.Context()))[0]) })
}

func TestATriggerSendsSignedCloudEvents(t *testing.T) {
	f := startFunction(t, nil)
	u := start(t, f.allow)
	u.CreateTopic("t", 1)
	u.Produce("t", "before")
	key := check.Must(base64.StdEncoding.DecodeString(strings.TrimPrefix(createTrigger(u, f, wire.TriggerSpec{}), "whsec_")))
	u.Call(201, "POST /t/publishers/k/messages", `{"n":1}`, "Site", "north")
	u.Produce("t", "text", "\xff")
	u.Call(201, "POST /v1/topics/t/records", `{"specversion":"1.0","source":"s","type":"y","id":"own","data":true}`, "Content-Type", "application/cloudevents+json")
	got := f.await(t, 4)
	check.Has(t, fmt.Sprint(got[0]), "data:map[n:1]", "datacontenttype:application/json", `kafkaheaders:{"site":"north"}`, "offset:1 ", "partitionkey:k", "source:/topics/t", "specversion:1.0")
	check.Has(t, fmt.Sprint(got[1:3]), "data:text", "data_base64:/w==")
	check.Has(t, fmt.Sprint(got[3]), "data:true", "id:own", "source:s ", "type:y")
	for _, c := range f.had() {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", c.header.Get("Webhook-Id"), c.header.Get("Webhook-Timestamp"), c.body)
		check.Equal(t, "the signature", c.header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		check.Equal(t, "the type", c.header.Get("Content-Type"), "application/cloudevents+json")
	}

	awaitTrigger(u, "it is caught up", func(t wire.Trigger) bool { return t.Lag == 0 && t.Delivered == 4 })
	check.OK(t, u.API.Change(t.Context(), client.Triggers, "hook", "pause"))
	check.Must(kadm.NewClient(u.Kafka).CreatePartitions(t.Context(), 1, "t"))
	u.Call(201, "POST /t/partitions/1/messages", "grown")
	awaitTrigger(u, "it lags while it is paused", func(t wire.Trigger) bool { return t.Lag == 1 && t.State == "paused" })
	check.OK(t, u.API.Change(t.Context(), client.Triggers, "hook", "resume"))
	check.Equal(t, "an event of a new partition", f.await(t, 5)[4]["data"], "grown")
}

func TestBatchesKeepTheirOrderThroughFailures(t *testing.T) {
	var requests atomic.Int64
	f := startFunction(t, func(http.ResponseWriter, string) int { return []int{200, 503, 429}[requests.Add(1)%3] })
	u := start(t, f.allow)
	u.CreateTopic("t", 5)
	u.SQL("INSERT INTO topics.t SELECT range::TEXT AS _key, range AS n FROM range(200)")
	createTrigger(u, f, wire.TriggerSpec{From: "start", Batch: 7, Lanes: 2, Attempts: -1})
	next := map[any]int{}
	for _, e := range f.await(t, 200) {
		check.Equal[any](t, "the offset", e["offset"], fmt.Sprint(next[e["partition"]]))
		next[e["partition"]]++
	}
	check.Equal(t, "events in the first request", strings.Count(string(f.had()[0].body), "specversion"), 7)
}

func TestWhatIsGivenUpOnIsADeadLetter(t *testing.T) {
	elsewhere := startFunction(t, nil)
	f := startFunction(t, func(w http.ResponseWriter, body string) int {
		w.Header().Set("Location", elsewhere.URL)
		_, status, _ := strings.Cut(body, `"data":`)
		return check.Must(strconv.Atoi(status[:3]))
	})
	u := start(t, f.allow)
	u.CreateTopic("t", 1)
	createTrigger(u, f, wire.TriggerSpec{Attempts: 3})
	u.Produce("t", "k\t500", "k\t307", "k\t400", "k\t200")
	f.await(t, 1)
	check.Equal(t, "requests", len(f.had()), 3+3+1+1)
	check.Equal(t, "requests that followed a redirect", len(elsewhere.had()), 0)
	u.Expect(`SELECT _key, _value, decode(_headers[4].value), decode(_headers[6].value) FROM topics."hook.dead"`,
		`k,500,0,attempt 3: status 500;k,307,1,"attempt 3: status 307, and redirects are not followed";k,400,2,attempt 1: rejected with status 400`)
	awaitTrigger(u, "it has counted them", func(t wire.Trigger) bool { return t.DeadLettered == 3 && t.Delivered == 1 && t.State == "running" })

	compressing := check.Must(kgo.NewClient(kgo.SeedBrokers(u.Broker.KafkaAddr()), kgo.ProducerBatchMaxBytes(8<<20)))
	defer compressing.Close()
	check.OK(t, compressing.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte("400" + strings.Repeat(" ", 3<<20))}).FirstErr())
	awaitTrigger(u, "a message that fitted only when compressed is given up on", func(t wire.Trigger) bool { return t.DeadLettered == 4 })
}

func TestAFunctionThatIsDownShowsAsLag(t *testing.T) {
	f := startFunction(t, nil)
	u := start(t, f.allow)
	u.CreateTopic("t", 1)
	createTrigger(u, f, wire.TriggerSpec{Attempts: -1})
	f.Close()
	u.Produce("t", "a", "b")
	awaitTrigger(u, "it says why", func(t wire.Trigger) bool {
		return t.State == "failing" && t.Lag == 2 && strings.Contains(t.Error, "refused") && !strings.Contains(t.Error, "private")
	})
	check.OK(t, u.API.Change(t.Context(), client.Triggers, "hook", "delete"))
	check.Equal(t, "triggers", len(check.Must(u.API.Triggers(t.Context()))), 0)
}

func TestTargetsKeepToTheAllowList(t *testing.T) {
	var allowed trigger.Targets
	check.OK(t, errors.Join(allowed.Add("https://hooks.example.com/shop"), allowed.Add("http://*.example.net:8080")))
	for url, want := range map[string]bool{
		"https://hooks.example.com/shop": true, "https://HOOKS.example.com:443/shop/a?b=c": true, "http://a.b.example.net:8080/x": true,
		"https://hooks.example.com/shopping": false, "http://hooks.example.com/shop": false, "https://hooks.example.com:444/shop": false,
		"https://hooks.example.com.example.org/shop": false, "https://hooks.example.com@example.org/shop": false, "http://badexample.net:8080": false,
		"https://hooks.example.com/shop/../admin": false, "https://hooks.example.com/shop/%2e%2e/admin": false, "https://hooks.example.com/shop%2Fa": false,
	} {
		check.Equal(t, url, allowed.Check(url) == nil, want)
	}
	f, u := startFunction(t, nil), start(t)
	u.CreateTopic("t", 1)
	_, err := u.API.CreateTrigger(t.Context(), wire.TriggerSpec{Name: "hook", Topic: "t", URL: f.URL})
	check.Fails(t, err, "--trigger-allow")
}
