package clients

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/penstock-io/penstock/internal/check"
)

// Snappy comes as one bare block, or in the frames of the Java client.
const (
	rawSnappy    codec = "snappy-raw"
	framedSnappy codec = "snappy-framed"
)

// everyCodec is in the order of Kafka's numbers.
var everyCodec = []codec{"none", "gzip", "snappy", "lz4", "zstd"}

func (c codec) family() codec {
	family, _, _ := strings.Cut(string(c), "-")
	return codec(family)
}

var libraries = []library{
	franz, saramaAt(sarama.V0_11_0_0), saramaAt(sarama.DefaultVersion), saramaAt(sarama.MaxVersion), kafkaGo, kcat,
}

const (
	partitions       = 2
	messagesPerBatch = 20
)

// TestClientsReadEachOther has every client write with each of its codecs, and
// then has every client read it all in a group, commit, and resume from there.
// Each codec has a topic of its own, since an old client cannot read zstd.
func TestClientsReadEachOther(t *testing.T) {
	b := startBroker(t)
	written := map[codec][]message{}
	for _, c := range everyCodec {
		b.createTopic(t, string(c), partitions)
	}
	for _, l := range libraries {
		for _, c := range l.codecs {
			t.Run(fmt.Sprintf("%s produces %s", l.name, c), func(t *testing.T) {
				written[c.family()] = append(written[c.family()], b.write(t, l, string(c.family()), c)...)
			})
		}
	}
	for _, l := range libraries {
		for _, c := range everyCodec {
			if slices.ContainsFunc(l.codecs, func(known codec) bool { return known.family() == c }) {
				t.Run(fmt.Sprintf("%s consumes %s", l.name, c), func(t *testing.T) {
					t.Parallel()
					b.read(t, l, string(c), l.name+"-"+string(c), written[c])
				})
			}
		}
	}
}

func TestClientsResumeFromTheirCommits(t *testing.T) {
	b := startBroker(t)
	for _, l := range libraries {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			b.createTopic(t, l.name, partitions)
			for _, c := range []codec{"none", "gzip"} { // the codec tells the two rounds' messages apart
				b.read(t, l, l.name, l.name, b.write(t, franz, l.name, c))
			}
		})
	}
}

// write produces to each partition, and checks that the client did use the
// codec: librdkafka falls back to none if it dislikes the broker's versions.
func (b *broker) write(t *testing.T, l library, topic string, c codec) (written []message) {
	origin := fmt.Sprintf("%s/%s", l.name, c)
	ends := check.Must(b.admin.ListEndOffsets(t.Context(), topic))[topic]
	for partition := range int32(partitions) {
		var messages []message
		for i := range messagesPerBatch {
			key := fmt.Sprintf("%s/%d/%d", origin, partition, i)
			messages = append(messages, message{partition, key, strings.Repeat(key+" é ", 20), origin})
		}
		l.produce(t, b, topic, c, messages)
		written = append(written, messages...)

		stored := b.storedCodec(t, topic, partition, ends[partition].Offset)
		if c == "snappy" { // either framing will do
			stored = stored.family()
		}
		check.Equal(t, "the stored codec", stored, c)
	}
	return written
}

// read checks that a group gets just the messages wanted, in order, and commits the end of the topic.
func (b *broker) read(t *testing.T, l library, topic, group string, want []message) {
	inOrder := func(messages []message) []message {
		return slices.SortedStableFunc(slices.Values(messages), func(a, b message) int { return cmp.Compare(a.Partition, b.Partition) })
	}
	got := inOrder(l.consume(t, b, topic, group, len(want)))
	check.Equal(t, "messages", len(got), len(want))
	for i, m := range inOrder(want) {
		check.Equal(t, fmt.Sprintf("message %d", i), got[i], m)
	}
	committed := check.Must(b.admin.FetchOffsets(t.Context(), group))[topic]
	for partition, end := range check.Must(b.admin.ListEndOffsets(t.Context(), topic))[topic] {
		check.Equal(t, "the committed offset", committed[partition].At, end.Offset)
	}
}

// storedCodec looks at the bytes of the batch that holds an offset.
func (b *broker) storedCodec(t *testing.T, topic string, partition int32, offset int64) codec {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, offset, 1<<20
	req := kmsg.NewPtrFetchRequest()
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	resp, err := req.RequestWith(patiently(t), b.client(t, kgo.MaxVersions(kversion.V2_8_0()))) // which fetches by name
	check.OK(t, err)
	fetched := resp.Topics[0].Partitions[0]
	check.OK(t, kerr.ErrorForCode(fetched.ErrorCode))

	var batch kmsg.RecordBatch
	check.OK(t, batch.ReadFrom(fetched.RecordBatches))
	switch c := everyCodec[batch.Attributes&0b111]; {
	case c != "snappy":
		return c
	case bytes.HasPrefix(batch.Records, []byte("\x82SNAPPY\x00")):
		return framedSnappy
	default:
		return rawSnappy
	}
}
