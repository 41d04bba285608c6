package tables

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

const partitions = 2

// scenarios each get a topic, t.topic, whose name is free for a table too.
var scenarios = map[string]func(*trial){
	"several":    severalTablesOfOneTopic,
	"refusals":   badDefinitionsAreRefused,
	"pausing":    pausingAndRebuilding,
	"declared":   declaredColumns,
	"nested":     nestedColumnsGrow,
	"alter":      columnsChangeWhileRunning,
	"retype":     retypingKeepsEveryValue,
	"embeddings": nearestNeighbours,
	"merging":    runsAreMergedUnasked,
	"pruning":    statisticsPruneFiles,
	"nan":        noFilterLosesNaN,
	"unapplied":  keysThatDoNotApplyAreNamed,
	"scattered":  rowsOfVeryManyPartitions,
	"retention":  oldRowsExpire,
	"changes":    updateDeleteAndMerge,
	"atomic":     aFailedChangeChangesNothing,
	"types":      everyTypeSurvivesAChange,
	"racing":     changesRaceWithIngest,
	"latest":     latestRowOfEachKey,
	"debezium":   debeziumMirrorsASource,
	"rejecting":  misfitsAreRejected,
	"unlearnt":   aRefusedBatchTeachesNoTable,
	"hostile":    noMessageStallsATable,
}

func TestOneMachine(t *testing.T) { runScenarios(t, servertest.Start(t, logWarnings(t))) }

func TestCluster(t *testing.T) {
	database, store := pgtest.Start(t).NewDatabase(t), t.TempDir()
	shared := func(c *server.Config) { c.CatalogURL, c.StoreURL = database, store }
	runScenarios(t, servertest.Start(t, shared, logWarnings(t)), servertest.Start(t, shared, logWarnings(t)))
}

func logWarnings(t *testing.T) func(*server.Config) {
	return func(c *server.Config) {
		c.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
}

func runScenarios(t *testing.T, brokers ...*server.Server) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newTrial(t, name, brokers))
		})
	}
}

// trial is one scenario's clients. Its HTTP requests go to each broker in turn.
// In its names and SQL, @ stands for the topic's name.
type trial struct {
	*testing.T
	topic   string
	brokers []*server.Server
	apis    []*client.Client
	turn    atomic.Int64
	kafka   *kgo.Client
}

func newTrial(t *testing.T, topic string, brokers []*server.Server) *trial {
	tr := &trial{T: t, topic: topic, brokers: brokers}
	for _, b := range brokers {
		tr.apis = append(tr.apis, check.Must(client.New(b.HTTPURL(), login.Login{})))
	}
	tr.kafka = check.Must(kgo.NewClient(kgo.SeedBrokers(brokers[0].KafkaAddr()), kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(8<<20)))
	t.Cleanup(tr.kafka.Close)
	_, err := kadm.NewClient(tr.kafka).CreateTopic(t.Context(), partitions, -1, map[string]*string{"max.message.bytes": new("8388608")}, topic)
	check.OK(t, err)
	return tr
}

func (t *trial) api() *client.Client { return t.apis[int(t.turn.Add(1))%len(t.apis)] }

func (t *trial) name(text string) string { return strings.ReplaceAll(text, "@", t.topic) }

func (t *trial) tryCreate(name string, spec wire.TableSpec) error {
	spec.Name, spec.Topic = t.name(name), t.topic
	_, err := t.api().CreateTable(t.Context(), spec)
	return err
}

func (t *trial) create(name string, spec wire.TableSpec) {
	t.Helper()
	check.OK(t, t.tryCreate(name, spec))
}

func (t *trial) tryAlter(change wire.TableAlteration) error {
	_, err := t.api().AlterTable(t.Context(), t.topic, change)
	return err
}

func (t *trial) alter(change wire.TableAlteration) {
	t.Helper()
	check.OK(t, t.tryAlter(change))
}

func (t *trial) act(action client.TableAction) wire.Table {
	t.Helper()
	described, err := t.api().Act(t.Context(), t.topic, action)
	check.OK(t, err)
	return described
}

func (t *trial) describe() wire.Table {
	t.Helper()
	described, err := t.api().Table(t.Context(), t.topic)
	check.OK(t, err)
	return described
}

func (t *trial) await(what string, holds func(wire.Table) bool) {
	t.Helper()
	check.Eventually(t, what, func() bool { return holds(t.describe()) })
}

func (t *trial) send(records ...*kgo.Record) {
	t.Helper()
	check.OK(t, t.kafka.ProduceSync(t.Context(), records...).FirstErr())
}

// produce sends values to partition 0.
func (t *trial) produce(values ...string) {
	t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = kgo.StringRecord(value)
	}
	t.send(records...)
}

// produceEach sends count messages, spread over the partitions.
func (t *trial) produceEach(count int, value func(int) string) {
	t.Helper()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Partition: int32(i % partitions), Value: []byte(value(i))}
	}
	t.send(records...)
}

// writeOut moves a table's tail into files, as any change does first.
func (t *trial) writeOut(name string) {
	t.Helper()
	t.expect("DELETE FROM "+name+" WHERE false", "0")
}

// query returns a result as JSON values, with commas between columns and spaces between rows.
func (t *trial) query(sql string) (string, error) {
	var lines []string
	err := t.api().QueryRows(t.Context(), t.name(sql), func([]wire.Column) {}, func(row []json.RawMessage) error {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		lines = append(lines, strings.Join(cells, ","))
		return nil
	})
	return strings.Join(lines, " "), err
}

func (t *trial) expect(sql, want string) {
	t.Helper()
	if got, err := t.query(sql); got != want || err != nil {
		t.Errorf("%s\n got %s, %v\nwant %s", sql, got, err, want)
	}
}

// expectAlways is expect, from the tail of the topic's namesake table and then from its files.
func (t *trial) expectAlways(sql, want string) {
	t.Helper()
	t.expect(sql, want)
	t.writeOut("@")
	t.expect(sql, want)
}

func (t *trial) expectRefusal(sql, text string) {
	t.Helper()
	_, err := t.query(sql)
	t.refused(err, text)
}

func (t *trial) refused(err error, text string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), t.name(text)) {
		t.Errorf("got the error %v; want one with %q", err, t.name(text))
	}
}
