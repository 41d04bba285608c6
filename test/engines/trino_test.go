//go:build engines

package engines

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/testtool"
)

// trinoPatience is there to end a broken test, not to measure a working one.
const trinoPatience = 3 * time.Minute

// startTrino runs a server with an Iceberg catalog for each site, and Kafka's connector on the first. It returns its URL.
func startTrino(t *testing.T, sites []*site) string {
	home, work := check.Must(filepath.Abs(installed("trino/opt/trino-server"))), t.TempDir()
	free := check.Must(net.Listen("tcp", "127.0.0.1:0"))
	addr := free.Addr().(*net.TCPAddr)
	check.OK(t, free.Close())
	files := map[string]string{
		"etc/config.properties": fmt.Sprintf("coordinator=true\nnode.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"+
			"http-server.http.port=%d\nhttp-server.log.enabled=false\ndiscovery.uri=http://%s\nweb-ui.enabled=false\n", addr.Port, addr),
		"etc/catalog/kafka.properties": "connector.name=kafka\nkafka.table-names=orders\nkafka.hide-internal-columns=false\nkafka.nodes=" + sites[0].Broker.KafkaAddr(),
	}
	for _, s := range sites {
		catalog := "connector.name=iceberg\niceberg.catalog.type=rest\niceberg.rest-catalog.uri=" + s.Broker.HTTPURL() + "/iceberg\n"
		if s.s3 != nil {
			catalog += fmt.Sprintf("iceberg.rest-catalog.security=OAUTH2\niceberg.rest-catalog.oauth2.credential=%s:%s\n"+
				"fs.native-s3.enabled=true\ns3.path-style-access=true\ns3.region=us-east-1\ns3.endpoint=%s\ns3.aws-access-key=%s\ns3.aws-secret-key=%s\n",
				user, password, s.s3["AWS_ENDPOINT_URL_S3"], s.s3["AWS_ACCESS_KEY_ID"], s.s3["AWS_SECRET_ACCESS_KEY"])
		}
		files["etc/catalog/"+s.name+".properties"] = catalog
	}
	check.OK(t, errors.Join(os.MkdirAll(filepath.Join(work, "etc/catalog"), 0o700), os.Mkdir(filepath.Join(work, "plugin"), 0o700)))
	for name, content := range files {
		check.OK(t, os.WriteFile(filepath.Join(work, name), []byte(content), 0o600))
	}
	for _, plugin := range []string{"iceberg", "kafka"} {
		check.OK(t, os.Symlink(filepath.Join(home, "plugin", plugin), filepath.Join(work, "plugin", plugin)))
	}

	var log strings.Builder
	trino := exec.CommandContext(t.Context(), testtool.Require(t, "java"), "-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true",
		"-Duser.timezone=UTC", "-Dconfig=etc/config.properties", "-cp", home+"/lib/*", "io.trino.server.TrinoServer")
	trino.Dir, trino.Stdout, trino.Stderr = work, &log, &log
	trino.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	check.OK(t, trino.Start())
	ended := make(chan error)
	go func() {
		defer close(ended)
		_ = trino.Wait() // it is killed when the test ends
	}()
	t.Cleanup(func() {
		if <-ended; t.Failed() {
			t.Log(log.String()[max(0, log.Len()-4000):])
		}
	})
	url := "http://" + addr.String()
	for deadline := time.After(trinoPatience); !hasStarted(url); {
		select {
		case <-ended:
			t.Fatal("Trino has ended")
		case <-deadline:
			t.Fatal("Trino has not started")
		case <-time.After(200 * time.Millisecond):
		}
	}
	return url
}

func hasStarted(url string) bool {
	resp, err := http.Get(url + "/v1/info")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	info, _ := io.ReadAll(resp.Body)
	return strings.Contains(string(info), `"starting":false`)
}
