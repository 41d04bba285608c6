package clients

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/testtool"
)

var kcat = library{name: "kcat", codecs: everyCodec, produce: kcatProduce, consume: kcatConsume}

func runKcat(t *testing.T, b *broker, input string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(patiently(t), testtool.Require(t, "kcat"), append([]string{"-b", b.addr}, args...)...)
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return string(output)
}

func kcatProduce(t *testing.T, b *broker, topic string, c codec, messages []message) {
	var input strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&input, "%s\t%s\n", m.Key, m.Value)
	}
	runKcat(t, b, input.String(), "-P", "-t", topic, "-p", strconv.Itoa(int(messages[0].Partition)), "-K", "\t",
		"-H", headerName+"="+messages[0].Header, "-X", "compression.codec="+string(c), "-X", "enable.idempotence=true")
}

func kcatConsume(t *testing.T, b *broker, topic, group string, count int) (messages []message) {
	output := runKcat(t, b, "", "-G", group, "-c", strconv.Itoa(count), "-f", `%p\t%k\t%s\t%h\n`,
		"-X", "auto.offset.reset=earliest", "-X", "fetch.wait.max.ms=100", topic)
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		partition := check.Must(strconv.ParseInt(fields[0], 10, 32))
		messages = append(messages, message{int32(partition), fields[1], fields[2], strings.TrimPrefix(fields[3], headerName+"=")})
	}
	return messages
}
