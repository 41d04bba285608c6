package pipelines

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

const keys = 7

func numbered(i int) []byte { return fmt.Appendf(nil, `{"k":%d,"n":%d}`, i%keys, i) }

// checkEachKeyInOrder wants every number below len(messages) once.
func checkEachKeyInOrder(t *testing.T, messages []*kgo.Record) {
	t.Helper()
	var seen [keys]int
	for _, m := range messages {
		var v struct{ K, N int }
		check.OK(t, json.Unmarshal(m.Value, &v))
		check.Equal(t, "the next of key "+string(m.Key), v.N, v.K+keys*seen[v.K])
		seen[v.K]++
	}
}

func TestEachKeyStaysInOrderThroughASmallQueue(t *testing.T) {
	const count = 10_000
	b := startBroker(t)
	var input bytes.Buffer
	for i := range count {
		input.Write(append(numbered(i), '\n'))
	}
	check.OK(t, b.start(t, writePipeline(t, `
source: {file: "-"}
stages: [parse: json, key: k]
output: {topic: out, partitions: 3, compression: lz4}
workers: 8
queue: 256KB`), &input).wait())
	checkEachKeyInOrder(t, b.read(t, "out", count))
}

func TestWhatTheBrokerWouldRefuseIsKeptAsADeadLetter(t *testing.T) {
	b := startBroker(t)
	check.Must(b.admin.CreateTopics(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("2000")}, "out", "test.dead"))
	large := fmt.Sprintf(`{"text":%q}`, strings.Repeat("long ", 1000))
	r := b.start(t, writePipeline(t, "source: {file: '-'}\nstages: [parse: json]\noutput: {topic: out}"), strings.NewReader("{broken\n"+large+"\n{}"))
	check.OK(t, r.wait())
	check.Equal(t, "delivered", r.Summary().Delivered["out"], 1)
	dead := b.read(t, "test.dead", int(r.Summary().Delivered["test.dead"]))
	check.Equal(t, "the first", fmt.Sprintf("%s %.70s", dead[0].Value, fmt.Sprintf("%s", dead[0].Headers)),
		"{broken [{penstock.stage 1-parse} {penstock.error not JSON: at byte 2, invalid")
	var joined []byte
	for _, part := range dead[1:] {
		joined = append(joined, part.Value...)
	}
	check.Equal(t, "the second", string(joined), large)
}

const copying = "source: {topic: in, group: g}\noutput: {topic: out}"

func (b broker) produce(t *testing.T, from, to int) {
	var messages []*kgo.Record
	for i := from; i < to; i++ {
		messages = append(messages, &kgo.Record{Topic: "in", Key: fmt.Append(nil, i%keys), Value: numbered(i)})
	}
	check.OK(t, b.client.ProduceSync(t.Context(), messages...).FirstErr())
}

func (b broker) committed(t *testing.T) (sum int64) {
	for _, offset := range check.Must(b.admin.FetchOffsets(t.Context(), "g"))["in"] {
		sum += offset.At
	}
	return sum
}

func TestATopicSourceCommitsOnlyWhatWasDelivered(t *testing.T) {
	b := startBroker(t)
	check.Must(b.admin.CreateTopic(t.Context(), 1, 1, nil, "in"))
	check.Must(b.admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, "out"))
	path := writePipeline(t, copying)
	r := b.start(t, path, nil)
	b.produce(t, 0, 20)
	b.read(t, "out", 20)
	check.OK(t, b.client.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Value: []byte("a compacted topic wants a key")}).FirstErr())
	check.Is(t, r.wait(), kerr.InvalidRecord)
	check.Equal(t, "committed", b.committed(t), 20)

	var printed bytes.Buffer
	dry := b.options(t)
	dry.DryRun = &printed
	r = start(t, path, nil, dry)
	r.awaitRead(t, 1)
	check.OK(t, r.stop())
	check.Equal(t, "a dry run", printed.String(), `{"topic":"out","key":null,"value":"a compacted topic wants a key"}`+"\n")
	check.Equal(t, "committed after it", b.committed(t), 20)

	r = b.start(t, writePipeline(t, copying+"\nstages: [key: \"'any'\"]"), nil)
	r.awaitRead(t, 1)
	check.OK(t, r.stop())
	check.Equal(t, "read by the next run", r.Summary().Read, 1)
	check.Equal(t, "committed by it", b.committed(t), 21)
}

func TestMembersOfAGroupHandOverWithoutLossOrRepeats(t *testing.T) {
	b := startBroker(t)
	check.Must(b.admin.CreateTopic(t.Context(), 4, 1, nil, "in"))
	path := writePipeline(t, copying)
	first := b.start(t, path, nil)
	sent := 0
	produceUntil := func(what string, holds func() bool) {
		check.Eventually(t, what, func() bool {
			b.produce(t, sent, sent+keys)
			sent += keys
			return holds()
		})
	}
	produceUntil("the first has read", func() bool { return first.Summary().Read > 0 })
	second := b.start(t, path, nil)
	produceUntil("the second has read", func() bool { return second.Summary().Read > 0 })
	check.Eventually(t, "all is read", func() bool { return first.Summary().Read+second.Summary().Read >= int64(sent) })
	check.OK(t, errors.Join(first.stop(), second.stop()))
	check.Equal(t, "read", first.Summary().Read+second.Summary().Read, int64(sent))
	checkEachKeyInOrder(t, b.read(t, "out", sent))
	check.Equal(t, "committed", b.committed(t), int64(sent))
}

func TestALineOfAPipeIsSentBeforeTheNextComes(t *testing.T) {
	b := startBroker(t)
	pipe, typist := io.Pipe()
	defer typist.Close()
	r := b.start(t, writePipeline(t, "source: {file: '-'}\noutput: {topic: out}"), pipe)
	check.Must(io.WriteString(typist, "a\nunfinished"))
	check.Equal(t, "the line", string(b.read(t, "out", 1)[0].Value), "a")
	check.OK(t, r.stop())
	check.Equal(t, "the rest", string(b.read(t, "test.dead", 1)[0].Value), "unfinished")
}
