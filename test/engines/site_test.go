//go:build engines

package engines

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/testtool"
	"github.com/penstock-io/penstock/internal/wire"
)

const (
	user, password = "analyst", "a-secret"
	days           = 4
	everyType      = `b BOOLEAN, i8 TINYINT, i32 INTEGER, u64 UBIGINT, f FLOAT, x DOUBLE, d DECIMAL(4,1), wide DECIMAL(38,10), "Odd name" VARCHAR,
		bytes BLOB, u UUID, tz TIMESTAMPTZ, ts TIMESTAMP, dt DATE, tm TIME, st STRUCT(a INTEGER[], m MAP(VARCHAR, BIGINT)), v FLOAT[2]`
)

// site is a broker and its tables. The one on S3 also makes its clients log in.
type site struct {
	*servertest.User
	name   string
	tables []string
	s3     map[string]string // what an engine needs to read the store
	orders int
}

// installed returns a path in one of the environments that `make engines` installs.
func installed(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("PENSTOCK_TEST_ENGINES"), "../../bin/engines"), path)
}

func newSite(t *testing.T, name string, onS3 bool) *site {
	s, store, secret := &site{name: name}, "", filepath.Join(t.TempDir(), "password")
	if onS3 {
		minio := s3test.Start(t, 1)
		store, s.s3 = minio.NewBucket(t)+"/events", map[string]string{}
		for _, variable := range minio.Env() {
			key, value, _ := strings.Cut(variable, "=")
			t.Setenv(key, value)
			s.s3[key] = value
		}
	}
	check.OK(t, os.WriteFile(secret, []byte(password), 0o600))
	broker := servertest.Start(t, func(c *server.Config) {
		if onS3 {
			c.StoreURL, c.Security.Auth, c.Security.AdminPasswordFile = store, true, secret
		}
		c.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	})
	as := login.Login{}
	if onS3 {
		as = login.Login{User: server.AdminName, Password: password}
	}
	s.User = servertest.Use(t, broker, as)
	check.OK(t, s.API.SetPassword(t.Context(), user, password))
	check.OK(t, s.API.AddACLs(t.Context(), []wire.ACL{{Principal: "User:" + user, Operation: "All", Kind: "Topic", Name: "*"}}))
	s.fill()
	s.fillFromFiles()
	return s
}

func (s *site) create(name string, spec wire.TableSpec, messages ...string) {
	s.CreateTable(name, spec)
	s.Produce(name, messages...)
	s.tables = append(s.tables, name)
}

// publish has a snapshot made, so that what follows has one before it.
func (s *site) publish(name string) {
	s.Call(200, "GET /iceberg/v1/namespaces/tables/tables/"+name, "")
}

// fill makes tables that have been through every kind of change.
func (s *site) fill() {
	s.create("orders", wire.TableSpec{SortBy: []string{"id"}, PartitionBy: []string{"day(placed)", "shop"}})
	s.order(`"total":3,"gone":1`)
	s.publish("orders")
	s.order(`"total":2.5,"note":"é"`) // a wider column and a new one
	s.publish("orders")
	check.Must(s.API.AlterTable(s.Context(), "orders", wire.TableAlteration{Drop: []string{"gone"}}))
	s.SQL("UPDATE orders SET note = 'changed' WHERE id % 7 = 0")
	s.SQL("DELETE FROM orders WHERE id % 11 = 0")

	s.create("stock", wire.TableSpec{Latest: true, PartitionBy: []string{"bucket(3, count)"}}, "tea\t"+`{"count":1}`, "jam\t"+`{"count":2}`)
	s.publish("stock")
	s.Produce("stock", "tea\t"+`{"count":5}`, "ham\t"+`{"count":"many"}`)

	s.create("kinds", wire.TableSpec{Columns: everyType, PartitionBy: []string{"d", "dt", `"Odd name"`, "b", "month(ts)", "hour(tz)", "u64", "u", "bytes"}},
		`{}`, `{"Odd name":"","bytes":"","b":false}`,
		`{"b":true,"i8":-8,"i32":-32,"u64":18446744073709551615,"f":0.5,"x":-0.0,"d":-1.5,"wide":-1234567890123456789.0123456789,"Odd name":"a/b c",`+
			`"bytes":"AP8=","u":"f81d4fae-7dec-11d0-a765-00a0c91e6bf6","tz":"2025-03-01T10:00:00.5Z","ts":"1969-12-31T23:59:59","dt":"2025-03-01","tm":"01:02:03",`+
			`"st":{"a":[1,null],"m":{"k":2}},"v":[0.5,2]}`)
	s.CreateTopic("lists", 1)
	s.create("empty", wire.TableSpec{Columns: "n BIGINT"})
}

// order produces forty orders, over several days and two shops, with ids that only rise.
func (s *site) order(fields string) {
	messages := make([]string, 40)
	for i := range messages {
		s.orders++
		messages[i] = fmt.Sprintf(`{"id":%d,"placed":"2025-03-0%dT10:00:00Z","shop":"shop %d",%s}`, s.orders, 1+i%days, i/days%2, fields)
	}
	s.Produce("orders", messages...)
}

func (s *site) fillFromFiles() {
	folder := os.Getenv("PENSTOCK_TEST_DATA")
	if folder == "" {
		return
	}
	for _, path := range check.Must(filepath.Glob(filepath.Join(folder, "*.jsonl"))) {
		lines := strings.Split(strings.TrimSpace(string(check.Must(os.ReadFile(path)))), "\n")
		s.create(strings.TrimSuffix(filepath.Base(path), ".jsonl"), wire.TableSpec{}, lines...)
	}
}

// python runs a script of testdata, straight after more orders have been acknowledged.
func python(t *testing.T, environment, script string, sites []*site, args ...string) {
	interpreter := testtool.Require(t, installed(environment+"/bin/python"))
	var described []map[string]any
	for _, s := range sites {
		s.order(`"total":1`)
		described = append(described, map[string]any{
			"name": s.name, "http": s.Broker.HTTPURL(), "flight": s.Broker.FlightAddr(), "pg": s.Broker.PostgresAddr(),
			"user": user, "password": password, "tables": s.tables, "s3": s.s3, "newest": s.orders,
		})
	}
	cmd := exec.CommandContext(t.Context(), interpreter, append([]string{"-B", filepath.Join("testdata", script)}, args...)...)
	cmd.Env = append(os.Environ(), "SITES="+string(check.Must(json.Marshal(described))), "TMPDIR="+t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "TZ=UTC")
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}
