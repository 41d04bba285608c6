package events

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/demo"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

// planted is when the planted events begin, long before any of the shop's own.
var planted = at("2024-03-10 12:00")

// shop is a broker with the demo's hour of history.
type shop struct {
	*servertest.User
	bin string
}

func startShop(t *testing.T, options ...func(*server.Config)) shop {
	s := shop{start(t, options...), t.TempDir()}
	check.Must(demo.Start(t.Context(), s.Broker.KafkaAddr(), slog.Default())).Close()
	check.OK(t, os.Symlink(check.Must(os.Executable()), filepath.Join(s.bin, "penstock")))
	return s
}

// plant sends an event from some time after planted.
func (s shop) plant(topic string, after time.Duration, fields string, args ...any) {
	s.Call(201, "POST /"+topic+"/messages", fmt.Sprintf(`{"time":%q,%s}`, planted.Add(after).Format(time.RFC3339), fmt.Sprintf(fields, args...)))
}

// run runs an example for the windows that end in a stretch of time.
func (s shop) run(example string, from, until time.Time, env ...string) {
	s.Helper()
	cmd := exec.Command("../../examples/events/"+example, "--from", from.Format(time.RFC3339), "--until", until.Format(time.RFC3339))
	cmd.Env = append(os.Environ(), append(env, "PATH="+s.bin+":"+os.Getenv("PATH"), "PENSTOCK_SERVER="+s.Broker.HTTPURL())...)
	if output, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v: %s", example, err, output)
	}
	awaitJobs(s.User, "its jobs finish", isFinished)
}

func TestCrashesExample(t *testing.T) {
	s := startShop(t)
	for minute := 0; minute < 25; minute += 4 {
		for host := range 4 {
			s.plant("server_health", time.Duration(minute)*time.Minute, `"host":"h%d","crashed":false`, host)
		}
	}
	for after, host := range map[time.Duration]string{
		0: "h0", 2 * time.Minute: "h0", // a quarter, twice
		12 * time.Minute:             "h1", // ten minutes later, and so just too late
		20*time.Minute + time.Second: "h2",
	} {
		s.plant("server_health", after, `"host":%q,"crashed":true`, host)
	}
	s.run("crashes.sh", planted, planted.Add(25*time.Minute))
	s.Expect("SELECT minute(until), down, servers FROM crash_alerts", "21,2,4;22,2,4")
}

func TestTakeoversExample(t *testing.T) {
	s := startShop(t)
	const login, order = `"user_id":%d,"country":%q,"success":%v`, `"order_id":%q,"user":{"id":%d},"total":%v`
	for i, c := range []struct {
		name, usual, now string
		success          bool
		gap              time.Duration
		total            float64
	}{
		{"fires", "DE", "AQ", true, 4 * time.Minute, 1000.01},
		{"fires at five minutes", "DE", "AQ", true, 5 * time.Minute, 2000},
		{"usual country", "DE", "DE", true, time.Minute, 2000},
		{"no usual country", "", "AQ", true, time.Minute, 2000},
		{"failed login", "DE", "AQ", false, time.Minute, 2000},
		{"too late", "DE", "AQ", true, 5*time.Minute + time.Second, 2000},
		{"before the login", "DE", "AQ", true, -time.Second, 2000},
		{"too cheap", "DE", "AQ", true, time.Minute, 1000},
		{"not the first", "DE", "AQ", true, time.Minute, 2000},
	} {
		if c.usual != "" {
			s.plant("logins", -24*time.Hour, login, -i, c.usual, true)
		}
		if c.name == "not the first" {
			s.plant("orders", -time.Hour, order, "earlier", -i, 5)
		}
		s.plant("logins", time.Minute, login, -i, c.now, c.success)
		s.plant("orders", time.Minute+c.gap, order, c.name, -i, c.total)
	}
	s.run("takeovers.sh", planted, planted.Add(10*time.Minute))
	s.Expect("SELECT order_id, country FROM takeover_alerts ORDER BY 1", "fires,AQ;fires at five minutes,AQ")
}

func TestSalesExample(t *testing.T) {
	s := startShop(t)
	// Each order but the first just misses one more of the windows.
	for i, when := range []string{"2024-03-10 12:00", "2024-03-10 12:05", "2024-03-10 13:00", "2024-03-11 00:00", "2024-04-01 00:00", "2025-01-01 00:00"} {
		s.plant("orders", at(when).Sub(planted), `"product":{"category":"tea"},"total":%d.5`, 1<<i)
	}
	s.plant("orders", time.Second, `"product":{"category":"jam"},"total":3`)
	for window, end := range map[string]string{"5m": "2024-03-10 12:05", "1h": "2024-03-10 13:00", "1d": "2024-03-11 00:00", "1mo": "2024-04-01 00:00", "1y": "2025-01-01 00:00"} {
		s.run("sales.sh", planted, at(end), "WINDOWS="+window)
	}
	s.Expect("SELECT period, orders, revenue FROM sales_by_category WHERE category = 'tea' ORDER BY 2", "5m,1,1.5;1h,2,4;1d,3,8.5;1mo,4,17;1y,5,33.5")
	s.Expect("SELECT count(*), sum(revenue) FROM sales_by_category WHERE category <> 'tea'", "5,15")
}

func TestMaintenanceExample(t *testing.T) {
	f := startFunction(t, nil)
	s := startShop(t, f.allow)
	for device, hours := range map[string][]int{"due": {49, 50, 51, 52}, "nearly": {47, 48, 49, 49}, "serviced": {48, 49, 0, 1}, "twice": {49, 50, 0, 50}} {
		for minute, h := range hours {
			s.plant("device_usage", time.Duration(minute)*time.Minute, `"device_id":%q,"hours_since_service":%d,"service_every_hours":50`, device, h)
		}
	}
	s.run("maintenance.sh", planted, planted.Add(5*time.Minute), "WEBHOOK="+f.URL+"/hooks")
	s.Expect("SELECT device_id, minute(time) FROM maintenance_due ORDER BY ALL", "due,1;twice,1;twice,3")
	check.Has(t, fmt.Sprint(f.await(t, 3)), "device_id:due", "partitionkey:twice")
}

func TestExitsExample(t *testing.T) {
	s := startShop(t)
	for session, pages := range map[string]map[int]string{
		"left": {0: "/", 2: "/tent"}, "left too": {3: "/tent"}, "left later": {1: "/", 8: "/mug"},
		"bought": {0: "/", 1: "/checkout"}, "still here": {0: "/lamp", 29: "/lamp"},
	} {
		for minute, page := range pages {
			s.plant("clicks", time.Duration(minute)*time.Minute, `"session_id":%q,"page":%q`, session, page)
		}
	}
	s.plant("orders", time.Minute, `"session_id":"bought"`)
	s.run("exits.sh", planted, planted.Add(50*time.Minute))
	s.Expect("SELECT minute(until), page, visitors FROM exit_pages ORDER BY 1", "35,/tent,2;40,/mug,1")
}

func TestTheShopItselfSetsOffEachExample(t *testing.T) {
	f := startFunction(t, nil)
	s, now := startShop(t, f.allow), time.Now().Add(-time.Minute)
	for example, topic := range map[string]string{
		"crashes.sh": "crash_alerts", "takeovers.sh": "takeover_alerts", "sales.sh": "sales_by_category", "maintenance.sh": "maintenance_due", "exits.sh": "exit_pages",
	} {
		s.run(example, now.Add(-42*time.Minute), now, "WEBHOOK="+f.URL+"/hooks")
		s.Expect("SELECT count(*) > 0 FROM "+topic, "true")
	}
}
