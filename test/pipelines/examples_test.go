package pipelines

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/packet/packettest"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

const examples = "../../examples/pipelines"

func sample(name string) []byte {
	return check.Must(os.ReadFile(filepath.Join(examples, "samples", name)))
}

// example copies an example, and makes it listen on any free port.
func example(t *testing.T, name string, edits ...string) string {
	folder := t.TempDir()
	check.OK(t, os.CopyFS(folder, os.DirFS(examples)))
	path := filepath.Join(folder, name+".yaml")
	text := regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(string(check.Must(os.ReadFile(path))), "127.0.0.1:0")
	check.OK(t, os.WriteFile(path, []byte(strings.NewReplacer(edits...).Replace(text)), 0o600))
	return path
}

func send(t *testing.T, network, address string, writes ...[]byte) {
	conn := check.Must(net.Dial(network, address))
	for _, data := range writes {
		check.Must(conn.Write(data))
	}
	check.OK(t, conn.Close())
}

// rows joins some expressions' values, row by row.
func rows(expression, table string) string {
	return fmt.Sprintf("select string_agg(concat_ws(' ', %s), '; ' order by _partition, _offset) from %q", expression, table)
}

func TestExamples(t *testing.T) {
	b := broker{Server: servertest.Start(t, func(c *server.Config) { c.DefaultPartitions = 1 })}
	const emptyAndNoise, entropies = " where payload_length in (0, 200)", "0.0; 7.04"
	for name, tc := range map[string]struct {
		network string
		writes  [][]byte // to the source, and how many records they make
		records int
		sql     string
		want    string
	}{
		"packets": {sql: rows("protocol, dns_name, epoch_ms(time) % 1000", "packets") + " where length < 100",
			want: "dns www.example.com 0; tcp 4"},
		"csv":     {sql: rows("_key, fahrenheit", "weather"), want: "harbour 40.1; ridge, north 14.0; harbour"},
		"binary":  {sql: rows("meter, watts", "meters"), want: "m-1 345; m-2 690; m-1 1036; m-2 1382"},
		"triage":  {sql: rows("layers, decode(from_base64(payload))[:12]", "payloads.recovered"), want: `gzip [{"imageDate; encryption,zstd valve 3 is o`},
		"routing": {sql: `select _value::json->>'http_status' || count(*) over () from topics."traffic.images"`, want: "2001"},
		"entropy": {sql: rows("round(entropy, 2)", "entropy") + emptyAndNoise, want: entropies},
		"opencl":  {sql: rows("round(entropy, 2)", "device-entropy") + emptyAndNoise, want: entropies},
		"syslog":  {"udp", slices.Collect(bytes.Lines(sample("syslog.log"))), 3, rows("_key, severity, app", "warnings"), "web-1 3 nginx; db-1 4 postgres"},
		"json": {"tcp", slices.Collect(slices.Chunk(sample("orders.jsonl"), 50)), 4, rows("_key, total, country, card[:4]", "orders"),
			"c-17 25.0 NO iVBT; c-42 99.0 PT iVBT; c-17 12.5 NO iVBT"},
		"signals": {"udp", slices.Collect(slices.Chunk(sample("vibration.f32"), 100)), 11,
			rows("frame, label, signature, score > 0.5, len(spectrum), round(spectrum[5], 1)", "vibration"),
			"0 normal normal false 33 1.0; 1 normal normal false 33 1.0; 2 abnormal bearing true 33 1.0; 3 abnormal imbalance true 33 1.0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := b.start(t, example(t, name), bytes.NewReader(sample("weather.csv")))
			if tc.network != "" {
				send(t, tc.network, r.address(), tc.writes...)
				r.awaitRead(t, tc.records)
				r.cancel()
			}
			check.OK(t, r.wait())
			check.Equal(t, "the last failure", r.Summary().LastFailure, "")
			check.Equal(t, tc.sql, b.query(t, tc.sql), tc.want)
		})
	}

	t.Run("encrypt and decrypt", func(t *testing.T) {
		check.OK(t, b.start(t, example(t, "encrypt"), nil).wait())
		check.Equal(t, "readable", b.query(t, "select count(_value) || ' of ' || count(*) from topics.sealed"), "0 of 4")
		r := b.start(t, example(t, "decrypt"), nil)
		r.awaitRead(t, 4)
		check.OK(t, r.stop())
		check.Equal(t, "opened", b.query(t, "select string_agg(_value || chr(10), '' order by _offset) from topics.opened"), string(sample("orders.jsonl")))
	})

	t.Run("live", func(t *testing.T) {
		// The filter passes one of two sockets of the test's own.
		wanted, other := check.Must(net.ListenPacket("udp", "127.0.0.1:0")), check.Must(net.ListenPacket("udp", "127.0.0.1:0"))
		defer wanted.Close()
		defer other.Close()
		port := wanted.LocalAddr().(*net.UDPAddr).Port
		r := b.start(t, example(t, "live", "udp port 53", fmt.Sprint("udp dst port ", port), "- packets", fmt.Sprintf("- packets: {dns_ports: [%d]}", port)), nil)
		send(t, "udp", other.LocalAddr().String(), packettest.DNS("other.example"))
		send(t, "udp", wanted.LocalAddr().String(), packettest.DNS("a.example"), packettest.DNS("a.example", "192.0.2.1"), packettest.DNS("b.example"))
		r.awaitRead(t, 3)
		check.OK(t, r.stop())
		check.Equal(t, "packets", r.Summary().Read, 3)
		check.Equal(t, "rows", b.query(t, rows("src_ip, dns_name, time > now() - interval 1 hour", "dns-questions")), "127.0.0.1 a.example true; 127.0.0.1 b.example true")
	})
	check.Equal(t, "examples, each of which has a case above", len(check.Must(filepath.Glob(examples+"/*.yaml"))), 13)
}
