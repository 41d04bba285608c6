package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/postgres"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/server"
)

// slowCommit is a median past which the catalog is most of the time to an acknowledgement.
const slowCommit = 15 * time.Millisecond

// checkCatalog tries the shared one, or else a new one beside where the broker's would be.
func (r Report) checkCatalog(ctx context.Context, c server.Config) {
	const advice = "check --catalog, and that its user may create a schema; or that the broker's user may write to --data"
	scratch, err := scratchNear(c.DataDir)
	if r.fails("data folder", err, "let the broker's user write to --data") {
		return
	}
	defer os.RemoveAll(scratch)
	opened, err := ground.OpenCatalog(ctx, c.CatalogURL, scratch, slog.New(slog.DiscardHandler))
	if r.fails("catalog", err, advice) {
		return
	}
	defer opened.Close()
	key := "doctor/" + rand.Text()
	median, longest, err := timings(func(int) error {
		var b catalog.Batch
		b.Put(key, []byte{1})
		_, err := opened.Commit(ctx, &b)
		return err
	})
	var b catalog.Batch
	b.Delete(key)
	_, notDeleted := opened.Commit(context.WithoutCancel(ctx), &b)
	if r.fails("catalog", errors.Join(err, notDeleted), advice) {
		return
	}
	r.judge(verdictOf(median > slowCommit, median > 20*slowCommit), "catalog commit",
		"give the catalog a faster disk, or move it nearer; each acknowledgement waits for a commit", "%s at the median, and %s at worst", median, longest)
	if shared, isShared := opened.(*postgres.Catalog); isShared {
		r.checkPostgres(ctx, shared)
	}
}

func (r Report) checkPostgres(ctx context.Context, shared *postgres.Catalog) {
	warnings := shared.Warnings(ctx)
	for _, warning := range warnings {
		found, advice, _ := strings.Cut(warning, "; ")
		r.judge(Warn, "catalog settings", cmp.Or(advice, "let the catalog's user read pg_settings"), "%s", found)
	}
	if len(warnings) == 0 {
		r.judge(Pass, "catalog settings", "", "PostgreSQL keeps what it commits")
	}
	before := time.Now()
	theirs, err := shared.Now(ctx)
	if !r.fails("clock", err, "check the connection to PostgreSQL") {
		r.skew("PostgreSQL's", theirs, before, time.Now())
	}
}
