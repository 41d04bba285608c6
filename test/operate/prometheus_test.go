package operate

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/testtool"
)

const monitoring = "../../deploy/monitoring/"

func shipped(name string) []byte { return check.Must(os.ReadFile(monitoring + name)) }

// startPrometheus runs one with the shipped settings and rules, and returns a way to get the values of a query.
func startPrometheus(t *testing.T, broker string) func(query string) []string {
	program, dir := testtool.Require(t, "prometheus"), t.TempDir()
	settings := strings.NewReplacer("127.0.0.1:8092", broker, "15s", "500ms", "alerts.yml", check.Must(filepath.Abs(monitoring+"alerts.yml")))
	check.OK(t, os.WriteFile(filepath.Join(dir, "settings"), []byte(settings.Replace(string(shipped("prometheus.yml")))), 0o600))
	free := check.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	check.OK(t, free.Close())
	startProgram(t, "(ready to receive web requests)", program,
		"--config.file", filepath.Join(dir, "settings"), "--storage.tsdb.path", dir, "--web.listen-address", free.Addr().String())

	return func(query string) (values []string) {
		address := "http://" + free.Addr().String() + "/api/v1/query?query=" + url.QueryEscape(query)
		resp, err := http.DefaultClient.Do(check.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)))
		check.OK(t, err)
		defer resp.Body.Close()
		var answer struct {
			Error string
			Data  struct{ Result []struct{ Value [2]any } }
		}
		check.OK(t, json.NewDecoder(resp.Body).Decode(&answer))
		check.Equal(t, query, answer.Error, "")
		for _, series := range answer.Data.Result {
			values = append(values, fmt.Sprint(series.Value[1]))
		}
		return values
	}
}

func TestEveryPanelAndAlertHasData(t *testing.T) {
	u := startShop(t)
	values := startPrometheus(t, u.Broker.HTTPAddr())
	await := func(query string) {
		check.Eventually(t, query, func() bool {
			u.SQL("SELECT count(*) FROM clicks")
			return len(values(query)) > 0
		})
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check.OK(t, json.Unmarshal(shipped("dashboard.json"), &dashboard))
	check.Equal(t, "there are panels", len(dashboard.Panels) > 0, true)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			await(strings.NewReplacer("$job", "penstock", "$__rate_interval", "1m").Replace(target.Expr))
		}
	}
	await(`penstock_group_lag{group="billing", topic="refunds"} == 2`)
	await(`penstock_topic_messages_in_total{topic="refunds"} == 3`)
	await(`histogram_quantile(0.5, rate(penstock_append_seconds_bucket[1m])) > 0`)

	var alerts struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	check.OK(t, yaml.Unmarshal(shipped("alerts.yml"), &alerts))
	for _, rule := range alerts.Groups[0].Rules {
		// With bool, a comparison keeps its series whatever the outcome.
		outcome := regexp.MustCompile(` (==|<|>) `).ReplaceAllString(rule.Expr, "$0 bool ")
		switch await(outcome); rule.Alert {
		case "PenstockTriggerFailing":
			await(rule.Expr)
		case "PenstockStoreFilling", "PenstockSlowAcknowledgements": // these are up to the machine
		default:
			check.Same(t, rule.Alert, values(rule.Expr), nil)
		}
	}
}

func TestOnlyTheHeaviestHaveSeries(t *testing.T) {
	u := start(t, func(c *server.Config) { c.MetricsLimit = 2 })
	for i := range 5 {
		name := fmt.Sprint("t", i)
		u.CreateTopic(name, 1, "table.format=json")
		u.Produce(name, strings.Fields(strings.Repeat(`{"a":1} `, 1+100*i))...)
		commit(u, name, name, 0)
	}
	metrics := u.Call(200, "GET /metrics", "")
	check.Has(t, metrics, "\npenstock_messages_in_total 1005\n", `penstock_group_lag{group="t4",topic="t4"} 401`, `penstock_metrics_omitted{kind="topic"} 3`)
	for _, family := range []string{"topic_bytes", "topic_bytes_in_total", "group_lag", "table_rows"} {
		check.Equal(t, family, strings.Count(metrics, "\npenstock_"+family+"{"), 2)
	}
}

func TestLagCountsPartitionsWithNoCommit(t *testing.T) {
	u := start(t)
	u.CreateTopic("work", 2)
	for _, partition := range "0111" {
		u.Call(201, "POST /work/partitions/"+string(partition)+"/messages", "{}")
	}
	commit(u, "workers", "work", 1)
	check.Has(t, u.Call(200, "GET /metrics", ""), `penstock_group_lag{group="workers",topic="work"} 3`)
}

func TestABrokerWithoutItsStoreIsNotReady(t *testing.T) {
	store := filepath.Join(t.TempDir(), "store")
	u := start(t, func(c *server.Config) { c.StoreURL = store })
	await := func(status int) {
		check.Eventually(t, fmt.Sprint("/readyz is ", status), func() bool {
			resp := u.Start("GET /readyz", "")
			defer resp.Body.Close()
			return resp.StatusCode == status
		})
	}
	await(200)
	check.OK(t, os.Rename(store, store+".away"))
	await(503)
	check.Has(t, u.Call(200, "GET /metrics", ""), "\npenstock_ready 0\n")
	u.Call(200, "GET /healthz", "")
	check.OK(t, os.Rename(store+".away", store))
	await(200)
}
