package events

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

const firstPartition = "GET /v1/topics/t/partitions/0/records?"

// read returns the values, and then the next offset.
func read(u *servertest.User, asked string) (text string) {
	var answer wire.Records
	check.OK(u, json.Unmarshal([]byte(u.Call(200, firstPartition+asked, "")), &answer))
	for _, r := range answer.Records {
		text += *r.Value + " "
	}
	return text + fmt.Sprint(answer.Next)
}

func TestReadingAPartition(t *testing.T) {
	u := start(t)
	u.CreateTopic("t", 1, "retention.ms=-1")
	u.SQL(`INSERT INTO topics.t SELECT chr(97 + range::INT) AS _value, TIMESTAMPTZ '2025-03-01' + to_hours(range) AS _timestamp FROM range(4)`)
	for asked, want := range map[string]string{
		"": "a b c d 4", "from=1&limit=2": "b c 3", "from=-1": "d 4", "from=end&wait=10ms": "4", "from=2025-03-01T01:30:00Z": "c d 4", "from=2031-01-01T00:00:00Z": "4",
	} {
		check.Equal(t, asked, read(u, asked), want)
	}
	for asked, status := range map[string]int{"from=5": 416, "from=noon": 400, "limit=0": 400, "wait=1h": 400} {
		u.Call(status, firstPartition+asked, "")
	}

	writer := check.Must(kgo.NewClient(kgo.SeedBrokers(u.Broker.KafkaAddr()), kgo.TransactionalID("w"), kgo.DefaultProduceTopic("t")))
	defer writer.Close()
	polled := make(chan string)
	go func() { polled <- read(u, "from=4&wait=1m") }()
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		check.OK(t, writer.BeginTransaction())
		check.OK(t, writer.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprint(end))).FirstErr())
		check.OK(t, writer.EndTransaction(t.Context(), end))
	}
	check.Equal(t, "a long poll over two transactions", <-polled, "true 8")
	u.Call(201, "POST /t/messages", "\xff")
	check.Has(t, u.Call(200, firstPartition+"from=8", ""), `"valueBase64":"/w=="`)
}

// stream is server-sent events.
type stream struct {
	*bufio.Scanner
	id string
}

func tail(u *servertest.User, asked string, headers ...string) *stream {
	resp := u.Start("GET /v1/topics/t/events"+asked, "", headers...)
	u.Cleanup(func() { resp.Body.Close() })
	check.Equal(u, "the type", resp.Header.Get("Content-Type"), "text/event-stream")
	return &stream{Scanner: bufio.NewScanner(resp.Body)}
}

// next returns the next event's data, or "" at the end.
func (s *stream) next() (data string) {
	for s.Scan() && (s.Text() != "" || data == "") {
		if name, value, _ := strings.Cut(s.Text(), ": "); name == "id" {
			s.id = value
		} else if name == "data" {
			data = value
		}
	}
	return data
}

func TestATailResumesFromItsLastEvent(t *testing.T) {
	u := start(t)
	u.CreateTopic("t", 3)
	u.Produce("t", "before")
	live := tail(u, "")
	var sent []string
	for n := range 30 {
		sent = append(sent, fmt.Sprint(n, "\t", n))
	}
	u.Produce("t", sent...)
	seen := map[string]bool{}
	for range sent {
		var r wire.Record
		check.OK(t, json.Unmarshal([]byte(live.next()), &r))
		if seen[*r.Value] = true; len(seen)%7 == 0 {
			live = tail(u, "?from=start", "Last-Event-ID", live.id)
		}
	}
	check.Equal(t, "different events", len(seen), len(sent))
	check.Equal(t, "one from before the tail", seen["before"], false)
	u.Call(201, "POST /t/messages", "two\nlines")
	check.Has(t, live.next(), `two\nlines`)
	u.Call(400, "GET /v1/topics/t/events", "", "Last-Event-ID", "9:0")
	u.Call(416, "GET /v1/topics/t/events", "", "Last-Event-ID", "0:9999")

	stopping, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check.OK(t, u.Broker.Close(stopping))
	check.OK(t, stopping.Err())
}

func TestATailEndsWithItsReadersRights(t *testing.T) {
	admin, _ := startGuarded(t)
	admin.CreateTopic("t", 1)
	check.OK(t, admin.API.SetPassword(t.Context(), "ann", "p"))
	check.OK(t, admin.API.AddACLs(t.Context(), rights("ann", "Read", "t")))
	live := tail(servertest.Use(t, admin.Broker, login.Login{User: "ann", Password: "p"}), "")
	check.OK(t, admin.API.RemoveACLs(t.Context(), rights("ann", "Read", "t")))
	admin.Produce("t", "private")
	check.Has(t, live.next(), "not authorised")
	check.Equal(t, "what follows", live.next(), "")
}
