package tables

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/wire"
)

// offer sends one batch to a broker, and returns the partition's whole answer.
func (t *trial) offer(to *server.Server, values ...string) kmsg.ProduceResponseTopicPartition {
	t.Helper()
	records := make([]batch.Record, len(values))
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	direct := check.Must(kgo.NewClient(kgo.SeedBrokers(to.KafkaAddr()), kgo.MaxVersions(kversion.V3_6_0())))
	defer direct.Close()
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = -1, 10_000
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: t.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.Build(batch.Anonymous, records...)}}}}
	response, err := request.RequestWith(t.Context(), direct.SeedBrokers()[0])
	check.OK(t, err)
	return response.Topics[0].Partitions[0]
}

func misfitsAreRejected(t *trial) {
	t.create("@", wire.TableSpec{Columns: "id BIGINT NOT NULL, total DOUBLE", Reject: true})
	t.create("@_lenient", wire.TableSpec{})
	for _, broker := range t.brokers {
		answer := t.offer(broker, `{"id":1}`, `{"id":2,"total":"much"}`, `{"id":3}`, `{"total":1}`)
		check.Is(t, kerr.ErrorForCode(answer.ErrorCode), kerr.InvalidRecord)
		t.refused(fmt.Errorf("%s", *answer.ErrorMessage), "record 1 does not fit table @: does not fit its column: total")
		check.Equal(t, "records named", len(answer.ErrorRecords), 2)
		for i, field := range []string{"total", "id"} {
			check.Equal(t, "record", answer.ErrorRecords[i].RelativeOffset, int32(2*i+1))
			t.refused(fmt.Errorf("%s", *answer.ErrorRecords[i].ErrorMessage), field)
		}
	}
	check.Is(t, t.kafka.ProduceSync(t.Context(), kgo.StringRecord("no JSON")).FirstErr(), kerr.InvalidRecord)
	t.send(kgo.StringRecord(`{"id":4}`), keyed("a tombstone", ""))
	t.expect("SELECT (SELECT count(*) FROM topics.@), (SELECT count(*) FROM @_lenient), max(id) FROM @", "2,2,4")

	t.alter(wire.TableAlteration{Retype: "total VARCHAR"})
	t.produce(`{"id":5,"total":"much"}`)
	t.alter(wire.TableAlteration{Reject: new(false)})
	t.produce(`{"id":"six"}`)
	check.Equal(t, "misfits", t.describe().Misfits, 1)
}

func aRefusedBatchTeachesNoTable(t *trial) {
	t.create("@", wire.TableSpec{Reject: true})
	t.create("@_strict", wire.TableSpec{Columns: "id BIGINT NOT NULL", Reject: true})
	for i := range 8 { // the tables are asked in any order
		check.Is(t, t.kafka.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprintf(`{"v%d":true}`, i))).FirstErr(), kerr.InvalidRecord)
		t.produce(fmt.Sprintf(`{"id":1,"v%d":1}`, i))
	}
	check.Is(t, t.kafka.ProduceSync(t.Context(), kgo.StringRecord(`{"id":1,"v0":true}`)).FirstErr(), kerr.InvalidRecord)
	t.expect("SELECT count(*), count(_error) FROM @", "8,0")
}

func noMessageStallsATable(t *trial) {
	var wide strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&wide, `,"f%d":1`, i)
	}
	long := strings.Repeat("x", 1<<20)
	t.create("@", wire.TableSpec{SortBy: []string{"s"}})
	t.create("@_latest", wire.TableSpec{Latest: true, Nested: true})
	t.produce(`{"s":"`+long+long+`"}`, `{"s":"`+long+strings.Repeat("y", 1<<20)+`"}`)
	t.produce(strings.Repeat(`{"a":`, 100_000)+"1"+strings.Repeat("}", 100_000), `{"s":"wide"`+wide.String()+"}", "\xff", `{"s":"last"}`)
	for _, name := range []string{"@", "@_latest"} {
		t.expect("SELECT _offset, left(s, 4), _error LIKE '%128%', f0, _extra->'f99999' FROM "+name+" ORDER BY _offset",
			`0,"xxxx",null,null,null 1,"xxxx",null,null,null 2,null,true,null,null 3,"wide",null,1,1 4,null,false,null,null 5,"last",null,null,null`)
	}
}
