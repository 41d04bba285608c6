package cli

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/demo"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

func TestEverySuggestedQueryHasAnAnswer(t *testing.T) {
	srv := servertest.Start(t)
	defer check.Must(demo.Start(t.Context(), srv.KafkaAddr(), slog.New(slog.DiscardHandler))).Close()
	api := check.Must(client.New(srv.HTTPAddr(), login.Login{}))
	for _, q := range demo.Queries() {
		var rows strings.Builder
		check.OK(t, api.QueryJSONL(t.Context(), q.SQL, &rows))
		if strings.Count(rows.String(), "\n") < 3 || strings.Contains(rows.String(), "null") {
			t.Errorf("%s\n%s", q.Question, &rows)
		}
	}
}
