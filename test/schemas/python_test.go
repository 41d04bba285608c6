package schemas

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/testtool"
)

func TestConfluentsPythonSerializers(t *testing.T) {
	python := testtool.Python(t, "confluent_kafka", "fastavro", "jsonschema", "httpx")
	b := start(t)
	b.createTopics("avro", "orders")
	b.createTopics("protobuf", "payments", "events")
	b.createTopics("json", "visits")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, python, "-B", "serializers.py", b.server.KafkaAddr(), b.api.RegistryURL())
	cmd.Dir = "testdata"
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	const order = `{"id":"00000000-0000-0000-0000-000000000001","placed":"2031-05-06T12:00:00Z","total":-19.99,`
	b.expectRows("orders",
		order+`"note":null,"address__city":"Oslo","tags":null}`,
		order+`"note":"gift","address__city":"Oslo","tags":["a","b"]}`,
		order+`"note":null,"address__city":"Oslo","tags":null}`)
	b.expectColumns("orders", "id UUID, placed TIMESTAMPTZ, total DECIMAL(9,2), note VARCHAR, address__city VARCHAR, tags VARCHAR[]")

	const unset = `"retry_count":0,"status":"NEW","paid_at":null,"note":null,"address__city":null,"seats":{},"card":null,"voucher":null,"refund_of":`
	b.expectRows("payments",
		`{"id":18446744073709551615,"retry_count":0,"status":"PAID","paid_at":"2031-05-06T12:00:00Z","note":"","address__city":"Oslo",`+
			`"seats":{"7":"a"},"card":"visa","voucher":null,"refund_of":null}`,
		`{"id":2,`+unset+`{"id":1,"retry_count":0,"status":"NEW","seats":{}}}`,
		`{"id":0,`+unset+`null}`)
	b.expectColumns("payments", "id UBIGINT, retry_count INTEGER, status VARCHAR, paid_at TIMESTAMPTZ, note VARCHAR, address__city VARCHAR, "+
		"seats MAP(INTEGER, VARCHAR), card VARCHAR, voucher VARCHAR, refund_of JSON")
	b.expectRows("events", `{"labels":{}}`, `{"labels":{"a":"b"}}`)

	b.expectRows("visits", `{"score":1,"seen":"2031-05-06T12:00:00Z","place__city":"Oslo"}`, `{"score":0.5,"seen":null,"place__city":null}`)
	b.expectColumns("visits", "score DOUBLE, seen TIMESTAMPTZ, place__city VARCHAR")
}
