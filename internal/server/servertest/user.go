package servertest

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/wire"
)

// User is the clients with which a test sets a broker up and looks at it. Its methods stop the test on an error.
type User struct {
	testing.TB
	Broker *server.Server
	API    *client.Client
	Kafka  *kgo.Client

	url  string
	http *http.Client
}

// Use returns clients of a broker that last as long as the test.
func Use(t testing.TB, broker *server.Server, as login.Login) *User {
	u := UseAt(t, broker.KafkaAddr(), broker.HTTPURL(), as)
	u.Broker = broker
	return u
}

// UseAt is Use for a broker in another process, and leaves Broker nil.
func UseAt(t testing.TB, kafka, url string, as login.Login) *User {
	u := &User{TB: t, API: check.Must(client.New(url, as)), url: url, http: as.HTTPClient()}
	u.Kafka = check.Must(kgo.NewClient(append(as.KafkaOptions(), kgo.SeedBrokers(kafka), kgo.ProducerLinger(0))...))
	t.Cleanup(u.Kafka.Close)
	t.Cleanup(u.http.CloseIdleConnections)
	return u
}

// CreateTopic takes configs as KEY=VALUE.
func (u *User) CreateTopic(name string, partitions int32, configs ...string) {
	u.Helper()
	byName := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		byName[key] = &value
	}
	created, err := kadm.NewClient(u.Kafka).CreateTopic(u.Context(), partitions, -1, byName, name)
	check.OK(u, errors.Join(err, created.Err))
}

// CreateTable makes a topic of two partitions and a table, both of one name.
func (u *User) CreateTable(name string, spec wire.TableSpec) {
	u.Helper()
	u.CreateTopic(name, 2)
	spec.Name, spec.Topic = name, name
	_, err := u.API.CreateTable(u.Context(), spec)
	check.OK(u, err)
}

// Produce sends messages, each a value or a key, a tab and a value, and waits until they are acknowledged.
func (u *User) Produce(topic string, messages ...string) {
	u.Helper()
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = &kgo.Record{Topic: topic, Value: []byte(message)}
		if key, value, keyed := strings.Cut(message, "\t"); keyed {
			records[i].Key, records[i].Value = []byte(key), []byte(value)
		}
	}
	check.OK(u, u.Kafka.ProduceSync(u.Context(), records...).FirstErr())
}

// SQL returns the rows of a statement as CSV, with a semicolon between them.
func (u *User) SQL(statement string) string {
	u.Helper()
	var out strings.Builder
	if err := u.API.QueryCSV(u.Context(), statement, &out); err != nil {
		u.Fatalf("%s: %v", statement, err)
	}
	_, rows, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
	return strings.ReplaceAll(rows, "\n", ";")
}

// Expect checks what SQL returns.
func (u *User) Expect(statement, want string) {
	u.Helper()
	check.Equal(u, statement, u.SQL(statement), want)
}

// Start sends a request such as "GET /healthz", with headers as names and values. The caller closes the body.
func (u *User) Start(request, body string, headers ...string) *http.Response {
	u.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := check.Must(http.NewRequestWithContext(u.Context(), method, u.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Add(headers[i], headers[i+1])
	}
	resp, err := u.http.Do(req)
	check.OK(u, err)
	return resp
}

// Call is Start for a request that must get a status. It returns the body.
func (u *User) Call(status int, request, body string, headers ...string) string {
	u.Helper()
	resp := u.Start(request, body, headers...)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if check.OK(u, err); resp.StatusCode != status {
		u.Fatalf("%.200s %.200s: got %d %.500s; want %d", request, body, resp.StatusCode, text, status)
	}
	return string(text)
}
