package batch

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

var codecNames = []string{None: "none", Gzip: "gzip", Snappy: "snappy", LZ4: "lz4", Zstd: "zstd"}

const noon = 1_700_000_000_000

// few has null and empty fields, and timestamps out of order.
var few = []Record{
	{Offset: 0, Timestamp: noon, Key: []byte("k"), Value: []byte("first")},
	{Offset: 1, Timestamp: noon + 900, Value: []byte{}, Headers: []Header{{[]byte("a"), []byte("1")}, {[]byte("b"), nil}}},
	{Offset: 2, Timestamp: noon - 5, Key: []byte("deleted")},
}

// many crosses the reader's window, and ends with a record that outgrows it.
func many() []Record {
	records := slices.Clone(few)
	for i := len(few); i < 3000; i++ {
		records = append(records, Record{Offset: Offset(i), Timestamp: noon, Value: bytes.Repeat(fmt.Append(nil, i), i%50+1)})
	}
	records[len(records)-1].Value = bytes.Repeat([]byte("large"), firstWindowBytes)
	return records
}

// read returns copies of a batch's records.
func read(b Batch) ([]Record, error) {
	var records []Record
	for r, err := range b.Records() {
		if err != nil {
			return records, err
		}
		kept := Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
		for _, h := range r.Headers {
			kept.Headers = append(kept.Headers, Header{bytes.Clone(h.Key), bytes.Clone(h.Value)})
		}
		records = append(records, kept)
	}
	return records, nil
}

// withPayload returns b with other bytes in place of its records, and a right checksum.
func withPayload(b Batch, codec Codec, payload []byte) Batch {
	b = slices.Concat(b[:HeaderBytes], payload)
	be.PutUint32(b[atLength:], uint32(len(b)-atLeaderEpoch))
	b.restamp(uint16(codec), b.MaxTimestamp())
	return b
}

// compress is franz-go's compression, whose snappy is one bare block.
func compress(codec Codec, plain []byte) []byte {
	if codec == None {
		return plain
	}
	choice := []kgo.CompressionCodec{Gzip: kgo.GzipCompression(), Snappy: kgo.SnappyCompression(), LZ4: kgo.Lz4Compression(), Zstd: kgo.ZstdCompression()}
	compressed, _ := check.Must(kgo.DefaultCompressor(choice[codec])).Compress(new(bytes.Buffer), plain)
	return compressed
}

func fromFranz(codec Codec, records []Record) Batch {
	header := kmsg.RecordBatch{
		Magic: 2, LastOffsetDelta: int32(len(records) - 1), NumRecords: int32(len(records)),
		FirstTimestamp: records[0].Timestamp, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, PartitionLeaderEpoch: -1,
	}
	var plain []byte
	for i, r := range records {
		header.MaxTimestamp = max(header.MaxTimestamp, r.Timestamp)
		wire := kmsg.Record{TimestampDelta64: r.Timestamp - header.FirstTimestamp, OffsetDelta: int32(i), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			wire.Headers = append(wire.Headers, kmsg.Header{Key: string(h.Key), Value: h.Value})
		}
		wire.Length = int32(len(wire.AppendTo(nil)) - 1) // less the one byte of a zero length
		plain = wire.AppendTo(plain)
	}
	return withPayload(header.AppendTo(nil), codec, compress(codec, plain))
}

// fromKafkaGo frames snappy, as the Java client does.
func fromKafkaGo(codec Codec, records []Record) Batch {
	var wire []protocol.Record
	for _, r := range records {
		w := protocol.Record{Time: time.UnixMilli(r.Timestamp), Key: protocol.NewBytes(r.Key), Value: protocol.NewBytes(r.Value)}
		for _, h := range r.Headers {
			w.Headers = append(w.Headers, protocol.Header{Key: string(h.Key), Value: h.Value})
		}
		wire = append(wire, w)
	}
	set := protocol.RecordSet{Version: 2, Attributes: protocol.Attributes(codec), Records: protocol.NewRecordReader(wire...)}
	var out bytes.Buffer
	check.Must(set.WriteTo(&out))
	return out.Bytes()[4:] // past the set's size
}

var clients = map[string]func(Codec, []Record) Batch{"franz-go": fromFranz, "kafka-go": fromKafkaGo}

func forEachEncoding(t *testing.T, records []Record, test func(*testing.T, Batch)) {
	for client, encode := range clients {
		for codec, name := range codecNames {
			t.Run(client+"/"+name, func(t *testing.T) {
				b := encode(Codec(codec), records)
				check.Equal(t, "codec", b.Codec(), Codec(codec))
				test(t, b)
			})
		}
	}
}

func TestWhatClientsSendIsTakenAsItIs(t *testing.T) {
	want := many()
	forEachEncoding(t, want, func(t *testing.T, sent Batch) {
		b, err := Validate(bytes.Clone(sent), AnyBatch)
		check.OK(t, err)
		check.Equal(t, "unchanged", bytes.Equal(b, sent), true)
		got := check.Must(read(b))
		check.Equal(t, "records", len(got), len(want))
		for i := range want {
			check.Same(t, "record", got[i], want[i])
		}
	})
}

func TestTheClientsCoverBothKindsOfSnappy(t *testing.T) {
	framed := func(b Batch) bool { return bytes.HasPrefix(b[HeaderBytes:], []byte(framedSnappyMagic)) }
	check.Equal(t, "kafka-go frames it", framed(fromKafkaGo(Snappy, few)), true)
	check.Equal(t, "franz-go frames it", framed(fromFranz(Snappy, few)), false)
}

func TestRecordsCutShortAnywhereAreRefused(t *testing.T) {
	forEachEncoding(t, few, func(t *testing.T, whole Batch) {
		for end := HeaderBytes; end < len(whole); end++ {
			if _, err := Validate(withPayload(whole, whole.Codec(), whole[HeaderBytes:end]), AnyBatch); err == nil {
				t.Errorf("taken with %d of its %d bytes", end, len(whole))
			}
		}
	})
}

func TestAReaderLeftEarlyDoesNotAffectTheNext(t *testing.T) {
	forEachEncoding(t, few, func(t *testing.T, b Batch) {
		for _, err := range b.Records() {
			check.OK(t, err)
			break
		}
		check.Same(t, "records", check.Must(read(b)), few)
	})
}

func TestBuildEncodesAsAClientDoes(t *testing.T) {
	check.Same(t, "bytes", Build(Anonymous, few...), fromFranz(None, few))
}

func TestPlacingAndStampingKeepTheChecksumRight(t *testing.T) {
	origin := Origin{ProducerID: 7, Epoch: 2, Sequence: 30}
	b := Build(origin, few...)
	b.Place(40)
	check.OK(t, b.Verify())
	b.StampAppendTime(99)
	check.OK(t, b.Verify())
	check.Equal(t, "origin", b.Origin(), origin)
	check.Equal(t, "end offset", b.EndOffset(), 43)
	for i, r := range check.Must(read(b)) {
		check.Equal(t, "offset", r.Offset, Offset(40+i))
		check.Equal(t, "timestamp", r.Timestamp, 99)
	}
}
