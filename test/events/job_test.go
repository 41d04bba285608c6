package events

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

const bounds = "SELECT strftime($window_start, '%m-%d %H:%M') || '/' || strftime($window_end, '%m-%d %H:%M') AS _value; -- a comment"

func awaitJobs(u *servertest.User, what string, holds func(wire.Job) bool) {
	u.Helper()
	check.Eventually(u, what, func() bool {
		return !slices.ContainsFunc(check.Must(u.API.Jobs(u.Context())), func(j wire.Job) bool { return !holds(j) })
	})
}

func isFinished(j wire.Job) bool { return j.State == "finished" }

func at(text string) time.Time { return check.Must(time.Parse("2006-01-02 15:04", text)) }

func TestWindowsTumbleAndSlideByTheCalendar(t *testing.T) {
	u := start(t)
	for i, c := range []struct{ window, every, from, until, want string }{
		{"5m", "", "2024-01-01 00:05", "2024-01-01 00:15", "01-01 00:05/01-01 00:10;01-01 00:10/01-01 00:15"},
		{"10m", "1m", "2024-01-01 00:00", "2024-01-01 00:02", "12-31 23:51/01-01 00:01;12-31 23:52/01-01 00:02"},
		{"1w", "", "2024-01-03 12:00", "2024-01-09 00:00", "01-01 00:00/01-08 00:00"},
		{"1mo", "", "2024-01-31 23:00", "2024-03-31 00:00", "01-01 00:00/02-01 00:00;02-01 00:00/03-01 00:00"},
		{"1mo", "1d", "2024-03-30 00:00", "2024-04-01 00:00", "02-29 00:00/03-31 00:00;03-01 00:00/04-01 00:00"},
		{"1y", "6mo", "2024-02-01 00:00", "2025-01-01 00:00", "07-01 00:00/07-01 00:00;01-01 00:00/01-01 00:00"},
	} {
		name := fmt.Sprint("j", i)
		check.OK(t, u.API.CreateJob(t.Context(), wire.JobSpec{Name: name, Topic: name, SQL: bounds, Window: c.window, Every: c.every, From: at(c.from), Until: at(c.until)}))
		awaitJobs(u, "it finishes", isFinished)
		u.Expect("SELECT _value FROM topics."+name, c.want)
	}
}

func TestAWindowWaitsForLateEvents(t *testing.T) {
	u := start(t)
	end := time.Now().Truncate(time.Second)
	spec := wire.JobSpec{Name: "patient", Topic: "out", SQL: "SELECT 1 AS n", Window: "1s", LateMs: time.Hour.Milliseconds(), From: end.Add(-time.Hour - 3*time.Second)}
	check.OK(t, u.API.CreateJob(t.Context(), spec))
	awaitJobs(u, "it runs a window that was not yet due", func(j wire.Job) bool { return j.Windows > 3 })
	u.Expect("SELECT count(*) > 3, bool_and(_timestamp >= decode(_headers[3].value)::TIMESTAMPTZ + INTERVAL 1 HOUR) FROM topics.out", "true,true")
}

func TestMissedWindowsAreCaughtUpAfterARestart(t *testing.T) {
	dir := t.TempDir()
	inDir := func(c *server.Config) { c.DataDir = dir }
	u := start(t, inDir)
	const windows = 40
	from := at("2024-01-01 00:00")
	spec := wire.JobSpec{Name: "j", Topic: "out", SQL: "SELECT $window_end AS ended, range AS n FROM range(3)", Window: "1m", From: from, Until: from.Add(windows * time.Minute)}
	check.OK(t, u.API.CreateJob(t.Context(), spec))
	for _, reached := range []int64{5, 15} {
		awaitJobs(u, "it is under way", func(j wire.Job) bool { return j.Windows >= reached })
		check.OK(t, u.Broker.Close(t.Context()))
		u = servertest.Use(t, servertest.Start(t, inDir), login.Login{})
	}
	awaitJobs(u, "it finishes", isFinished)
	u.Expect("SELECT count(DISTINCT ended), count(*) FROM out", fmt.Sprint(windows, ",", 3*windows))
}

func TestAJobHasItsOwnersRights(t *testing.T) {
	admin, _ := startGuarded(t)
	ctx, users := t.Context(), map[string]*client.Client{}
	admin.CreateTopic("in", 1)
	admin.CreateTopic("out", 1)
	for _, name := range []string{"ann", "bob"} {
		check.OK(t, admin.API.SetPassword(ctx, name, "p"))
		users[name] = servertest.Use(t, admin.Broker, login.Login{User: name, Password: "p"}).API
	}
	spec := wire.JobSpec{Name: "j", Topic: "out", SQL: `SELECT count(*) AS n FROM topics."in"`, Window: "1s"}
	check.Fails(t, users["ann"].CreateJob(ctx, spec), "no topic")
	check.OK(t, admin.API.AddACLs(ctx, rights("ann", "Read", "in")))
	check.Fails(t, users["ann"].CreateJob(ctx, spec), "needs Write")
	check.OK(t, admin.API.AddACLs(ctx, rights("ann", "Write", "out")))
	check.OK(t, users["ann"].CreateJob(ctx, spec))
	check.Equal(t, "the jobs that another sees", len(check.Must(users["bob"].Jobs(ctx))), 0)
	check.Fails(t, users["bob"].Change(ctx, client.Jobs, "j", "delete"), "no such job")

	check.OK(t, admin.API.RemoveACLs(ctx, rights("ann", "Read", "in")))
	awaitJobs(admin, "it fails", func(j wire.Job) bool { return j.State == "failing" && strings.Contains(j.Error, "no topic") })
	stuck := check.Must(admin.API.Jobs(ctx))[0]
	check.OK(t, admin.API.AddACLs(ctx, rights("ann", "Read", "in")))
	awaitJobs(admin, "it goes on", func(j wire.Job) bool { return j.State == "running" && j.Windows > stuck.Windows })
	admin.Expect("SELECT count(*) FROM topics.out WHERE decode(_headers[3].value) = '"+stuck.Next.Format(time.RFC3339)+"'", "1")
}

func TestABadJobIsRefused(t *testing.T) {
	u := start(t)
	for says, change := range map[string]func(*wire.JobSpec){
		"whole seconds":     func(s *wire.JobSpec) { s.Window = "0s" },
		"such as 30s":       func(s *wire.JobSpec) { s.Every = "often" },
		"negative":          func(s *wire.JobSpec) { s.LateMs = -1 },
		"before they end":   func(s *wire.JobSpec) { s.Until = at("2001-01-01 00:00") },
		"named as topics":   func(s *wire.JobSpec) { s.Topic = `a"b` },
		"one query":         func(s *wire.JobSpec) { s.SQL = "DELETE FROM t" },
		"no table missing":  func(s *wire.JobSpec) { s.SQL = "FROM missing" },
		"$windows is not a": func(s *wire.JobSpec) { s.SQL = "SELECT $windows" },
	} {
		spec := wire.JobSpec{Name: "j", Topic: "out", SQL: bounds, Window: "1m"}
		change(&spec)
		check.Fails(t, u.API.CreateJob(t.Context(), spec), says)
	}
	u.Expect("SHOW TABLES", "")
}
