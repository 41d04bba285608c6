package doors

import (
	"log/slog"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

// endless is a query that runs until it is cancelled.
const endless = "SELECT count(*) FROM range(1000000000000) WHERE range % 7 = 9"

func quiet(t testing.TB) func(*server.Config) {
	return func(c *server.Config) {
		c.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
}

// start returns a broker with the table sales.
func start(t *testing.T, options ...func(*server.Config)) *servertest.User {
	t.Parallel()
	u := servertest.Use(t, servertest.Start(t, append(options, quiet(t))...), login.Login{})
	fill(u)
	return u
}

func fill(u *servertest.User) {
	u.CreateTable("sales", wire.TableSpec{SortBy: []string{"id"}})
	u.Produce("sales", `{"id":1,"item":"tea","total":2.5}`, `{"id":2,"item":"it's","total":4}`, `{"id":3,"item":"jam"}`)
}

func awaitQueries(u *servertest.User, count int) {
	u.Helper()
	check.Eventually(u, "so many queries are running", func() bool { return len(check.Must(u.API.Queries(u.Context()))) == count })
}
