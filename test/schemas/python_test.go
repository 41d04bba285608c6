package schemas

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/testtool"
)

func TestConfluentsPythonSerializers(t *testing.T) {
	python := testtool.Python(t, "confluent_kafka", "fastavro", "jsonschema", "httpx")
	s := servertest.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, python, "-B", "serializers.py", s.KafkaAddr(), "http://"+s.HTTPAddr()+"/registry")
	cmd.Dir = "testdata"
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
