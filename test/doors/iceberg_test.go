package doors

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/iceberg/icebergtest"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

const namespaces = "/iceberg/v1/namespaces/"

func load(u *servertest.User, namespace, name string) *icebergtest.Table {
	u.Helper()
	return check.Must(icebergtest.Read(u.Context(), []byte(u.Call(200, "GET "+namespaces+namespace+"/tables/"+name, "")), icebergtest.OnDisk))
}

func stored(dir string, folders ...string) (all []string) {
	for _, folder := range folders {
		all = append(all, check.Must(filepath.Glob(filepath.Join(dir, folder, "*")))...)
	}
	return all
}

func TestLoadingWritesOnlyWhatHasChanged(t *testing.T) {
	dir := t.TempDir()
	u := start(t, func(c *server.Config) { c.StoreURL = dir })
	first := load(u, "tables", "SALES")
	check.Equal(t, "rows", len(first.Rows), 3)
	before := stored(dir, "tables", "manifests", "metadata")
	check.Equal(t, "the snapshot of an unchanged table", load(u, "tables", "sales").Snapshot, first.Snapshot)
	check.Same(t, "the files", stored(dir, "tables", "manifests", "metadata"), before)

	u.Produce("sales", `{"id":4}`)
	check.Equal(t, "rows after an acknowledgement", len(load(u, "tables", "sales").Rows), 4)
	u.SQL("DELETE FROM sales WHERE id < 3")
	check.Equal(t, "rows after a DELETE", len(load(u, "tables", "sales").Rows), 2)
	check.Has(t, u.Call(200, "GET "+namespaces+"tables/tables/sales", ""), `"operation":"append"`, `"operation":"overwrite"`, `"format-version":2`,
		`"location":"file://`+dir+"/unused/")

	check.Must(u.API.Act(t.Context(), "sales", client.PauseTable))
	load(u, "tables", "sales")
	u.Produce("sales", `{"id":5}`)
	check.Has(t, u.Call(409, "GET "+namespaces+"tables/tables/sales", ""), "resume")
}

func TestASnapshotKeepsItsFilesUntilItExpires(t *testing.T) {
	dirs := map[time.Duration]string{time.Hour: t.TempDir(), time.Second: t.TempDir()}
	t.Parallel()
	users, loaded := map[time.Duration]*servertest.User{}, map[time.Duration]string{}
	for life, dir := range dirs {
		u := servertest.Use(t, servertest.Start(t, quiet(t), func(c *server.Config) { c.StoreURL, c.SnapshotLife = dir, life }), login.Login{})
		fill(u)
		users[life], loaded[life] = u, u.Call(200, "GET "+namespaces+"tables/tables/sales", "")
		u.SQL("UPDATE sales SET total = 0")
		load(u, "tables", "sales")
	}
	brief := users[time.Second]
	check.Eventually(t, "only the newest snapshot is left", func() bool { return len(stored(dirs[time.Second], "tables", "metadata")) == 2 })
	check.Equal(t, "its rows", len(load(brief, "tables", "sales").Rows), 3)
	for _, u := range users {
		check.OK(t, u.API.DropTable(t.Context(), "sales"))
	}
	check.Eventually(t, "a dropped table leaves nothing", func() bool { return len(stored(dirs[time.Second], "tables", "manifests", "metadata")) == 0 })
	old, err := icebergtest.Read(t.Context(), []byte(loaded[time.Hour]), icebergtest.OnDisk)
	check.OK(t, err)
	check.Equal(t, "the rows of a live snapshot of a dropped table", len(old.Rows), 3)
}

func TestATopicIsCopiedOnlyWhenWanted(t *testing.T) {
	dir := t.TempDir()
	u := start(t, func(c *server.Config) { c.StoreURL = dir })
	admin, ctx := kadm.NewClient(u.Kafka), t.Context()
	check.OK(t, u.API.DropTable(ctx, "sales"))
	u.CreateTopic("raw", 1)
	u.Produce("raw", "a", "\xff", "c")
	check.Has(t, u.Call(200, "GET "+namespaces+"topics/tables", ""), `"raw"`)
	u.Call(204, "HEAD "+namespaces+"topics/tables/raw", "")
	check.Equal(t, "files before anyone asks", len(stored(dir, "tables")), 0)
	check.Equal(t, "rows", len(load(u, "topics", "raw").Rows), 3)
	u.Expect("SHOW TABLES", "topics,raw;topics,sales")
	u.Call(404, "DELETE /v1/tables/topics%2Fraw", "")

	var before kadm.Offsets
	before.AddOffset("raw", 0, 2, -1)
	check.Must(admin.DeleteRecords(ctx, before))
	check.Same(t, "rows after DeleteRecords", load(u, "topics", "raw").Rows, []icebergtest.Row{{Partition: 0, Offset: 2}})

	check.Must(admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "iceberg.copy", Value: new("never")}}, "raw"))
	check.Has(t, u.Call(400, "GET "+namespaces+"topics/tables/raw", ""), "iceberg.copy is never")
	files := len(stored(dir, "tables"))
	check.Must(admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "iceberg.copy", Value: new("always")}}, "sales"))
	check.Eventually(t, "the config alone makes a copy", func() bool { return len(stored(dir, "tables")) > files })
}

func TestTheCatalogRefusesClearly(t *testing.T) {
	u := start(t)
	for _, request := range []string{"POST " + namespaces + "tables/tables", "POST " + namespaces + "tables/tables/sales", "DELETE " + namespaces + "tables"} {
		check.Has(t, u.Call(403, request, "{}"), "read-only", "ForbiddenException")
	}
	check.Has(t, u.Call(404, "GET "+namespaces+"tables/tables/none", ""), "NoSuchTableException")
	check.Has(t, u.Call(404, "GET "+namespaces+"none/tables", ""), "NoSuchNamespaceException")

	key := filepath.Join(t.TempDir(), "key")
	check.OK(t, os.WriteFile(key, []byte(strings.Repeat("a1", 32)), 0o600))
	sealed := servertest.Use(t, servertest.Start(t, quiet(t), func(c *server.Config) { c.EncryptionKeyFile = key }), login.Login{})
	check.Has(t, sealed.Call(400, "GET /iceberg/v1/config", ""), "encrypts its files", "Flight SQL")
}
