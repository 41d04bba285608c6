package events

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/wire"
)

const (
	hubBatch = "application/vnd.microsoft.servicebus.json"
	// shown is a topic's messages, with their headers as text.
	shown = "SELECT _key, _value, array_to_string([h.key || '=' || coalesce(decode(h.value), 'NULL') FOR h IN _headers], ' ') FROM topics."
)

func TestEventHubsRoutes(t *testing.T) {
	u := start(t)
	u.CreateTopic("registry", 1) // the names of other routes are free for topics
	check.Equal(t, "the answer", u.Call(201, "POST /registry/messages?timeout=60&api-version=2014-01", "plain",
		"BrokerProperties", `{"PartitionKey":"k","MessageId":"m"}`, "Priority", `"High"`, "Cookie", "secret", "X-Forwarded-For", "192.0.2.1"), "")
	u.Call(201, "POST /registry/publishers/dev%2F1/messages", "")
	u.Call(201, "POST /registry/partitions/0/messages",
		`[{"Body":"a","UserProperties":{"n":1,"s":"x","none":null}},{"Body":{"b":2},"BrokerProperties":{"PartitionKey":"j"}},{"Body":null}]`,
		"Content-Type", hubBatch+"; charset=utf-8", "Site", "north")
	u.Expect(shown+"registry", `k,plain,priority=High MessageId=m;dev/1,"","";,a,site=north n=1 none=NULL s=x;j,"{""b"":2}",site=north;,,site=north`)
}

func TestKeysLandWhereJavaPutsThem(t *testing.T) {
	u := start(t)
	u.CreateTopic("wide", 1000)
	// These hashes are those in the tests of Kafka's own murmur2.
	for key, hash := range map[string]int32{"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107} {
		u.Call(201, "POST /wide/messages", "x", "BrokerProperties", `{"PartitionKey":"`+key+`"}`)
		u.Expect("SELECT _partition FROM topics.wide WHERE _key = '"+key+"'", fmt.Sprint(hash&0x7fffffff%1000))
	}
	u.CreateTopic("spread", 3)
	for range 60 {
		u.Call(201, "POST /spread/messages", "x")
	}
	u.Expect("SELECT count(DISTINCT _partition) FROM topics.spread", "3")
}

func TestRecordsAreLinesOrCloudEvents(t *testing.T) {
	u := start(t)
	u.CreateTopic("t", 2)
	const post, head = "POST /v1/topics/t/records?partition=1", `"specversion":"1.0","source":"s","type":"y","id":"1"`
	check.Equal(t, "the offsets", u.Call(201, post+"&key=id", "{\"id\":7}\r\n\n{\"id\":\"a\"}"), `{"offsets":[{"partition":1,"offset":0},{"partition":1,"offset":1}]}`+"\n")
	u.Call(201, post, "[\n1\n]")
	u.Call(201, post, `{`+head+`,"data":[2],"partitionkey":"p","time":"2031-01-02T03:04:05Z"}`, "Content-Type", "application/cloudevents+json")
	u.Call(201, post, `[{`+head+`,"data_base64":"aGk="},{`+head+`,"data":"text","datacontenttype":"text/plain"}]`, "Content-Type", "application/cloudevents-batch+json")
	u.Call(201, post, "raw", "Ce-Specversion", "1.0", "Ce-Id", "1", "Ce-Source", "s", "Ce-Type", "caf%C3%A9")
	const common = "ce_source=s ce_specversion=1.0 "
	u.Expect(shown+"t WHERE _offset > 2", "p,[2],ce_id=1 ce_partitionkey=p "+common+"ce_time=2031-01-02T03:04:05Z ce_type=y;"+
		",hi,ce_id=1 "+common+"ce_type=y;,text,content-type=text/plain ce_id=1 "+common+"ce_type=y;,raw,ce_id=1 "+common+"ce_type=café")
	u.Expect("SELECT string_agg(_key), year(max(_timestamp)) FROM topics.t", `"7,a,p",2031`)
}

func TestNothingOfARefusedBodyIsStored(t *testing.T) {
	u := start(t)
	u.CreateTable("t", wire.TableSpec{Columns: "n BIGINT", Reject: true})
	u.CreateTopic("compact", 1, "cleanup.policy=compact")
	const good, records = `{"Body":{"n":1},"BrokerProperties":{"PartitionKey":"a"}},`, "POST /v1/topics/t/records"
	batch, large := []string{"Content-Type", hubBatch}, strings.Repeat("x", 2<<20)
	for _, c := range []struct {
		status              int
		says, request, body string
		headers             []string
	}{
		{404, "no topic", "POST /none/messages", "x", nil},
		{404, "no partition", "POST /t/partitions/2/messages", "x", nil},
		{404, "no partition", "POST /t/partitions/-1/messages", "x", nil},
		{405, "takes POST", "GET /t/messages", "", nil},
		{413, "message 1", "POST /t/messages", large, nil},
		{413, "message 2", "POST /t/messages", `[` + good + `{"Body":"` + large + `"}]`, batch},
		{413, "longer than", "POST /t/messages", strings.Repeat(large, 9), nil},
		{415, "Content-Encoding", records, "x", []string{"Content-Encoding", "gzip"}},
		{400, "BrokerProperties", "POST /t/messages", `{"n":1}`, []string{"BrokerProperties", "{"}},
		{400, "publisher", "POST /t/publishers/a/messages", `{"n":1}`, []string{"BrokerProperties", `{"PartitionKey":"b"}`}},
		{400, "array", "POST /t/messages", `[` + good + `{"Body":`, batch},
		{400, "array", "POST /t/messages", `[` + good + `{"Body":{}}]]`, batch},
		{400, "unknown field", "POST /t/messages", `[` + good + `{"Body":{},"Props":{}}]`, batch},
		{400, "event 2: it has no Body", "POST /t/messages", `[` + good + `{}]`, batch},
		{400, "no events", "POST /t/messages", `[]`, batch},
		{400, "message 2", "POST /t/messages", `[` + good + `{"Body":{"n":"x"},"BrokerProperties":{"PartitionKey":"d"}}]`, batch},
		{400, "key", "POST /compact/messages", "x", nil},
		{400, "line 2", records, "{\"n\":1}\n{\"n\":", nil},
		{400, "line 1 has no field", records + "?key=k", `{"n":1}`, nil},
		{400, "specversion", records, `{"id":"1"}`, []string{"Content-Type", "application/cloudevents+json"}},
	} {
		check.Has(t, u.Call(c.status, c.request, c.body, c.headers...), c.says)
	}
	u.Expect("SELECT count(*) FROM topics.t", "0")
}
