package schemas

import (
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

// broker is a running server, with a client for each of its doors.
type broker struct {
	t        *testing.T
	server   *server.Server
	api      *client.Client
	kafka    *kgo.Client
	registry *sr.Client
}

func start(t *testing.T, options ...func(*server.Config)) *broker {
	s := servertest.Start(t, options...)
	b := &broker{t: t, server: s, api: check.Must(client.New(s.HTTPURL(), login.Login{})), kafka: check.Must(kgo.NewClient(kgo.SeedBrokers(s.KafkaAddr())))}
	b.registry = check.Must(sr.NewClient(sr.URLs(b.api.RegistryURL())))
	t.Cleanup(b.kafka.Close)
	return b
}

// createTopics gives each a table, unless format is empty.
func (b *broker) createTopics(format string, names ...string) {
	b.t.Helper()
	configs := map[string]*string{}
	if format != "" {
		configs["table.format"] = &format
	}
	for _, name := range names {
		_, err := kadm.NewClient(b.kafka).CreateTopic(b.t.Context(), 1, 1, configs, name)
		check.OK(b.t, err)
	}
}

func (b *broker) createTable(spec wire.TableSpec) {
	b.t.Helper()
	_, err := b.api.CreateTable(b.t.Context(), spec)
	check.OK(b.t, err)
}

// register returns the prefix of a schema's messages.
func (b *broker) register(subject string, s sr.Schema, indexes ...int) []byte {
	b.t.Helper()
	registered, err := b.registry.CreateSchema(b.t.Context(), subject, s)
	check.OK(b.t, err)
	return prefix(registered.ID, indexes...)
}

func prefix(id int, indexes ...int) []byte {
	return check.Must(new(sr.ConfluentHeader).AppendEncode(nil, id, indexes))
}

type fields = map[string]any

// avroWriter encodes values after a prefix.
func avroWriter(schema string, prefix []byte) func(value any) []byte {
	parsed := check.Must(avro.Parse(schema))
	return func(value any) []byte { return check.Must(parsed.AppendEncode(append([]byte{}, prefix...), value)) }
}

func (b *broker) registerAvro(subject, schema string) func(value any) []byte {
	b.t.Helper()
	return avroWriter(schema, b.register(subject, sr.Schema{Schema: schema}))
}

func record(name, fields string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
}

func (b *broker) send(topic string, values ...[]byte) {
	b.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Value: value})
	}
	check.OK(b.t, b.kafka.ProduceSync(b.t.Context(), records...).FirstErr())
}

func (b *broker) query(sql string) (string, error) {
	var rows strings.Builder
	err := b.api.QueryJSONL(b.t.Context(), sql, &rows)
	return strings.TrimSpace(rows.String()), err
}

// expect compares a result with rows of JSON.
func (b *broker) expect(sql string, rows ...string) {
	b.t.Helper()
	if got, err := b.query(sql); err != nil || got != strings.Join(rows, "\n") {
		b.t.Errorf("%s\ngot (%v)\n%s\nwant\n%s", sql, err, got, strings.Join(rows, "\n"))
	}
}

// expectRows compares a table's own columns, and then any marks.
func (b *broker) expectRows(table string, rows ...string) {
	b.t.Helper()
	b.expect("SELECT COLUMNS('^[^_]') FROM "+table+" ORDER BY _offset", rows...)
	b.expect("SELECT _offset, _extra, _error FROM " + table + " WHERE _error IS NOT NULL OR _extra IS NOT NULL")
}

func (b *broker) expectColumns(table, want string) {
	b.t.Helper()
	described, err := b.api.Table(b.t.Context(), table)
	check.OK(b.t, err)
	var columns []string
	for _, c := range described.Columns {
		if !strings.HasPrefix(c.Name, "_") {
			columns = append(columns, c.Name+" "+c.Type)
		}
	}
	if got := strings.Join(columns, ", "); got != want {
		b.t.Errorf("the columns of %s are\n%s\nwant\n%s", table, got, want)
	}
}
