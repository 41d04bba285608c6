package formats

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

const forever = "retention.ms=-1"

// A part is something to store, and how to find that it is whole and can be carried on with.
type part struct{ fill, find func(u *servertest.User) }

var parts = map[string]part{
	"messages": {
		fill: func(u *servertest.User) {
			u.CreateTopic("plain", 1, forever, "max.message.bytes=123456")
			for i := range 100 {
				u.Produce("plain", fmt.Sprintf("key %d\t%d", i, i))
			}
		},
		find: func(u *servertest.User) {
			u.Produce("plain", "key 100\t100")
			u.Expect("SELECT count(*) FROM topics.plain WHERE _key = 'key ' || _offset AND _value = _offset::VARCHAR", "101")
			check.Has(u, u.Call(200, "GET /v1/topics/plain", ""), `"value":"123456"`)
		},
	},
	"upkeep": {
		fill: func(u *servertest.User) {
			u.CreateTopic("long", 1, forever)
			u.CreateTopic("latest", 1, "cleanup.policy=compact", "max.compaction.lag.ms=1")
			for i := range 300 { // enough batches for their index to be folded into a block
				u.Produce("long", fmt.Sprint(i))
			}
			u.Produce("latest", "a\told", "b\tonly")
			u.Produce("latest", "a\tnew")
			time.Sleep(5 * time.Second) // some rounds of upkeep
			u.Expect("SELECT count(*) FROM topics.latest", "2")
		},
		find: func(u *servertest.User) {
			u.Expect("SELECT count(*) FROM topics.long WHERE _value = _offset::VARCHAR", "300")
			u.Expect("SELECT _offset, _key, _value FROM topics.latest ORDER BY 1", "1,b,only;2,a,new")
		},
	},
	"groups": {
		fill: func(u *servertest.User) {
			u.CreateTopic("work", 1, forever)
			u.Produce("work", "done", "next")
			member := connect(u, kgo.ConsumerGroup("workers"), kgo.ConsumeTopics("work"), kgo.DisableAutoCommit())
			check.OK(u, member.CommitRecords(u.Context(), member.PollRecords(u.Context(), 1).Records()...))
			member.Close()
		},
		find: func(u *servertest.User) {
			member := connect(u, kgo.ConsumerGroup("workers"), kgo.ConsumeTopics("work"))
			check.Equal(u, "where the group resumes", string(member.PollRecords(u.Context(), 1).Records()[0].Value), "next")
		},
	},
	"transactions": {
		fill: func(u *servertest.User) {
			u.CreateTopic("ledger", 1, forever, "table.format=json")
			clerk := connect(u, kgo.TransactionalID("clerk"))
			transact(u, clerk, "committed")
			check.OK(u, clerk.EndTransaction(u.Context(), kgo.TryCommit))
			transact(u, clerk, "aborted")
			check.OK(u, clerk.EndTransaction(u.Context(), kgo.TryAbort))
			transact(u, clerk, "open")
		},
		find: func(u *servertest.User) {
			clerk := connect(u, kgo.TransactionalID("clerk"))
			transact(u, clerk, "new")
			check.OK(u, clerk.EndTransaction(u.Context(), kgo.TryCommit))
			u.Expect("SELECT _offset, entry FROM ledger ORDER BY 1", "0,committed;6,new")
		},
	},
	"tables": {
		fill: func(u *servertest.User) {
			u.CreateTopic("sales", 1, forever, "table.format=json")
			u.Produce("sales", `{"n": 1, "shop": {"town": "Ely"}}`, `{"n": 2}`, `{"n": 3}`, `not JSON`)
			u.SQL("UPDATE sales SET n = 20 WHERE n = 2")
			u.SQL("DELETE FROM sales WHERE n = 3")
			// With their messages gone, those rows are only in files.
			var end kadm.Offsets
			end.AddOffset("sales", 0, 4, -1)
			check.OK(u, check.Must(kadm.NewClient(u.Kafka).DeleteRecords(u.Context(), end)).Error())
			u.Produce("sales", `{"n": 4}`)
		},
		find: func(u *servertest.User) {
			u.Produce("sales", `{"n": 5}`)
			u.Expect("SELECT n, shop__town, _error IS NULL FROM sales ORDER BY _offset", "1,Ely,true;20,,true;,,false;4,,true;5,,true")
		},
	},
	"schemas": {
		fill: func(u *servertest.User) {
			u.Call(200, "POST /registry/subjects/rivers-value/versions", `{"schema":"{\"type\":\"record\",\"name\":\"R\",\"fields\":[{\"name\":\"name\",\"type\":\"string\"}]}"}`)
			u.CreateTopic("rivers", 1, forever, "table.format=avro")
		},
		find: func(u *servertest.User) {
			u.Produce("rivers", "\x00\x00\x00\x00\x01\x08Nile")
			u.Expect("SELECT name FROM rivers", "Nile")
		},
	},
	"users": {
		fill: func(u *servertest.User) {
			u.Call(200, "PUT /v1/users/ops", `{"password":"stored"}`)
			u.Call(200, "POST /v1/acls", `{"acls":[{"principal":"User:ops","operation":"Read","kind":"Topic","name":"plain"}]}`)
		},
		find: func(u *servertest.User) {
			check.Has(u, u.Call(200, "GET /v1/users", ""), `"ops"`, "SCRAM-SHA-512")
			check.Has(u, u.Call(200, "GET /v1/acls", ""), "User:ops", "plain")
		},
	},
	"reactions": {
		fill: func(u *servertest.User) {
			u.CreateTopic("pings", 1, forever, "table.format=json")
			u.Call(200, "PUT /v1/keys/sensor", `{}`)
			u.Call(200, "POST /v1/triggers", `{"name":"relay","topic":"pings","url":"`+function+`"}`)
			u.Call(200, "POST /v1/triggers/relay/pause", "")
			u.Produce("pings", `{"ms": 3}`, `{"ms": 4}`)
			u.SQL("CREATE VIEW total AS SELECT sum(ms) FROM pings")
			u.Call(200, "POST /v1/jobs", `{"name":"yearly","topic":"years","window":"1y","sql":"FROM total"}`)
			u.Call(200, "POST /v1/jobs/yearly/pause", "")
			u.Call(200, "GET /iceberg/v1/namespaces/tables/tables/pings", "")
		},
		find: func(u *servertest.User) {
			u.Expect("FROM total", "7")
			check.Has(u, u.Call(200, "GET /v1/keys", ""), "sensor")
			check.Has(u, u.Call(200, "GET /v1/triggers", ""), `"relay"`, `"paused"`, `"lag":2`)
			check.Has(u, u.Call(200, "GET /v1/jobs", ""), `"FROM total"`, `"paused"`)
			check.Has(u, u.Call(200, "GET /iceberg/v1/namespaces/tables/tables/pings", ""), `"total-records":"2"`)
		},
	},
}

// function is the paused trigger's target.
const function = "http://127.0.0.1:1/"

func connect(u *servertest.User, options ...kgo.Opt) *kgo.Client {
	client := check.Must(kgo.NewClient(append(options, kgo.SeedBrokers(u.Kafka.OptValue(kgo.SeedBrokers).([]string)...))...))
	u.Cleanup(client.Close)
	return client
}

func transact(u *servertest.User, client *kgo.Client, entry string) {
	check.OK(u, client.BeginTransaction())
	check.OK(u, client.ProduceSync(u.Context(), &kgo.Record{Topic: "ledger", Value: []byte(`{"entry":"` + entry + `"}`)}).FirstErr())
}
