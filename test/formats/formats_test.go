package formats

import (
	"bufio"
	"flag"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

var (
	broker  = flag.String("broker", "", "the `program` whose data folder is recorded")
	archive = flag.String("archive", "", "the `file` to record it in")
	sealed  = flag.Bool("sealed", false, "record with encryption at rest")
	held    = flag.String("parts", strings.Join(slices.Sorted(maps.Keys(parts)), " "), "the `names` of the parts that it can store")
)

func tar(t testing.TB, args ...string) {
	if output, err := exec.CommandContext(t.Context(), "tar", args...).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v: %s", err, output)
	}
}

func TestEveryStoredFolderOpens(t *testing.T) {
	unseen := maps.Clone(parts)
	for _, path := range check.Must(filepath.Glob("testdata/*.tar.gz")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			folder := t.TempDir()
			tar(t, "-xzf", path, "-C", folder)
			u := servertest.Use(t, servertest.Start(t, func(c *server.Config) {
				c.DataDir, c.OffsetRetention = filepath.Join(folder, "data"), math.MaxInt64/2 // the archive only gets older
				if _, err := os.Stat(filepath.Join(folder, "keys")); err == nil {
					c.EncryptionKeyFile = filepath.Join(folder, "keys")
				}
			}), login.Login{})
			verified := u.Call(200, "POST /v1/verify", "")
			check.Equal(t, verified, strings.Contains(verified, `"done":true`) && !strings.Contains(verified, `"damage"`), true)
			for name := range strings.FieldsSeq(string(check.Must(os.ReadFile(filepath.Join(folder, "parts"))))) {
				parts[name].find(u)
				delete(unseen, name)
			}
		})
	}
	check.Same(t, "the parts that no archive has", slices.Collect(maps.Keys(unseen)), nil)
}

// BenchmarkRecord measures nothing. As a benchmark it runs only when it is asked for.
func BenchmarkRecord(b *testing.B) {
	if *broker == "" || *archive == "" {
		b.Skip("it needs -broker and -archive")
	}
	folder := b.TempDir()
	cmd := exec.CommandContext(b.Context(), *broker, "serve", "--data", filepath.Join(folder, "data"), "--kafka", "127.0.0.1:0", "--http", "127.0.0.1:0")
	cmd.Env = []string{"PENSTOCK_FLIGHT=off", "PENSTOCK_PG=off", "PENSTOCK_TRIGGER_ALLOW=" + function}
	if keys := filepath.Join(folder, "keys"); *sealed {
		check.OK(b, os.WriteFile(keys, []byte(strings.Repeat("5a", 32)), 0o600))
		cmd.Env = append(cmd.Env, "PENSTOCK_ENCRYPTION_KEY_FILE="+keys)
	}
	said := bufio.NewScanner(check.Must(cmd.StderrPipe()))
	check.OK(b, cmd.Start())
	addresses := map[string]string{}
	for addresses["HTTP"] == "" && said.Scan() {
		if words := strings.Fields(said.Text()); len(words) == 2 {
			addresses[words[0]] = words[1]
		}
	}
	u := servertest.UseAt(b, addresses["Kafka"], addresses["HTTP"], login.Login{})
	for name := range strings.FieldsSeq(*held) {
		parts[name].fill(u)
	}
	check.OK(b, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	check.OK(b, os.WriteFile(filepath.Join(folder, "parts"), []byte(*held), 0o600))
	tar(b, "-czf", *archive, "--sparse", "--owner=0", "--group=0", "-C", folder, ".")
}
