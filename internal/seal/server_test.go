package seal_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// site is where a cluster and its backups are kept.
type site struct {
	dataDir, catalogURL, storeURL, archiveURL string

	keyFile string
	marker  string
}

func (s site) withKeys(t *testing.T, lines ...string) site {
	s.keyFile = filepath.Join(t.TempDir(), "keys")
	check.OK(t, os.WriteFile(s.keyFile, []byte(strings.Join(lines, "\n")), 0o600))
	return s
}

// broker is a whole server, and clients of it.
type broker struct {
	*server.Server
	site
	t     *testing.T
	ctx   context.Context // it ends a broken test
	api   *client.Client
	kafka *kgo.Client
}

func (s site) start(t *testing.T) *broker {
	running := servertest.Start(t, func(c *server.Config) {
		c.DataDir, c.CatalogURL, c.StoreURL, c.EncryptionKeyFile = s.dataDir, s.catalogURL, s.storeURL, s.keyFile
		c.QueryMemoryBytes = 48 << 20
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	kafka := check.Must(kgo.NewClient(kgo.SeedBrokers(running.KafkaAddr()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ConsumeTopics("events"), kgo.FetchMaxWait(100*time.Millisecond), kgo.MetadataMinAge(50*time.Millisecond)))
	t.Cleanup(kafka.Close)
	return &broker{running, s, t, ctx, check.Must(client.New(running.HTTPAddr(), login.Login{})), kafka}
}

// write puts the marker in a message, a table's file, a column's name, a group's offset and a backup.
func (b *broker) write() {
	admin := kadm.NewClient(b.kafka)
	check.Must(admin.CreateTopic(b.ctx, 1, -1, map[string]*string{"table.format": new("json")}, "events"))
	message := &kgo.Record{Topic: "events", Key: []byte(b.marker), Value: fmt.Appendf(nil, `{%q:%[1]q}`, b.marker)}
	check.OK(b.t, b.kafka.ProduceSync(b.ctx, message).FirstErr())
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: "events", At: 1, Metadata: b.marker})
	check.OK(b.t, admin.CommitAllOffsets(b.ctx, "readers", offsets))
	b.read()
	check.Equal(b.t, "the table's files", check.Must(b.api.Table(b.ctx, "events")).Files, 1)
	check.Must(b.archive(b.t).Take(b.ctx, b.api, backup.Options{}, new(backup.Progress)))
}

func (b *broker) read() {
	var out strings.Builder
	check.OK(b.t, b.api.QueryCSV(b.ctx, "select "+b.marker+" from events", &out))
	check.Same(b.t, "the table", strings.Fields(out.String()), []string{b.marker, b.marker})
	fetches := b.kafka.PollFetches(b.ctx)
	check.OK(b.t, fetches.Err())
	check.Equal(b.t, "the message's key", string(fetches.Records()[0].Key), b.marker)
}

func (b *broker) stop() {
	b.kafka.Close()
	check.OK(b.t, b.Close(b.ctx))
}

func (s site) archive(t *testing.T) *backup.Archive {
	beneath := check.Must(ground.OpenStore(t.Context(), s.archiveURL, ""))
	return check.Must(backup.OpenSealedArchive(t.Context(), beneath, check.Must(seal.ReadKeys(s.keyFile))))
}

// found reports whether any file under a folder holds a text.
func found(t *testing.T, folder, text string) (yes bool) {
	check.OK(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() && !yes {
			data, err = os.ReadFile(path)
		}
		if yes = yes || bytes.Contains(data, []byte(text)); errors.Is(err, fs.ErrNotExist) {
			return nil // a running server has removed it
		}
		return err
	}))
	return yes
}

// parquetMark is in the footer of every table file. A marker in its pages may be compressed.
const parquetMark = "_key_bytes"

// expectFound searches each folder for the marker, and for table files.
func (s site) expectFound(t *testing.T, want bool, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		check.Equal(t, "the marker is in "+folder, found(t, folder, s.marker), want)
		if !want {
			check.Equal(t, "a table file is in "+folder, found(t, folder, parquetMark), false)
		}
	}
}

func TestOnADirectoryTheMarkerIsFoundOnlyWithoutEncryption(t *testing.T) {
	plain := site{dataDir: t.TempDir(), archiveURL: t.TempDir(), marker: "marker_7f3a9c_plain"}
	b := plain.start(t)
	b.write()
	b.stop()
	in := func(folder string) string { return filepath.Join(plain.dataDir, folder) }
	plain.expectFound(t, true, in("catalog"), in("store/log"), in("store/tables"), plain.archiveURL)
	check.Equal(t, "a table file is recognised", found(t, in("store/tables"), parquetMark), true)

	hidden := site{dataDir: t.TempDir(), archiveURL: t.TempDir(), marker: "marker_7f3a9c_hidden"}.withKeys(t, oldKey)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	b = hidden.start(t)
	b.write()
	hidden.expectFound(t, false, hidden.dataDir, hidden.archiveURL, temporary)

	// What would go to nameless files must not go to the disk at all.
	const sort = "SELECT count(*) FROM (SELECT hash(range) h, range FROM range(4000000) ORDER BY h OFFSET 1)"
	says(t, b.api.QueryCSV(b.ctx, sort, new(strings.Builder)), "memory")
	buffer.SpoolIn(filepath.Join(temporary, "missing"))
	check.Must(buffer.Spool(buffer.MaxHeldBytes + 1)).Release()

	b.stop()
	hidden.expectFound(t, false, hidden.dataDir, temporary)
	hidden.start(t).read()
}

func TestOnPostgreSQLAndS3(t *testing.T) {
	minio, postgres := s3test.Start(t, 1), pgtest.Start(t)
	for _, variable := range minio.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	newSite := func(marker string) site {
		return site{dataDir: t.TempDir(), catalogURL: postgres.NewDatabase(t), storeURL: minio.NewBucket(t), archiveURL: minio.NewBucket(t), marker: marker}
	}
	open := func(t *testing.T, url string) catalog.Catalog {
		c := check.Must(ground.OpenCatalog(t.Context(), url, "", slog.Default()))
		t.Cleanup(func() { check.OK(t, c.Close()) })
		return c
	}

	t.Run("the marker is found nowhere, before or after a rotation", func(t *testing.T) {
		hidden := newSite("marker_7f3a9c_hidden").withKeys(t, oldKey)
		b := hidden.start(t)
		b.write()

		rotating := keys(newKey, oldKey)
		c, s := open(t, hidden.catalogURL), check.Must(ground.OpenStore(t.Context(), hidden.storeURL, ""))
		_, err := ground.Reseal(t.Context(), rotating, c, s, func(int64) {})
		check.Is(t, err, files.ErrRunning)
		check.Equal(t, "files under the old key", check.Must(ground.SurveyKeys(t.Context(), rotating, c, s))[1].Files > 0, true)
		b.stop()
		check.Must(ground.Reseal(t.Context(), rotating, c, s, func(int64) {}))
		hidden.withKeys(t, newKey).start(t).read()
		hidden.expectFound(t, false, hidden.dataDir, minio.Folder(), postgres.Folder())
	})
	t.Run("it is found without encryption", func(t *testing.T) {
		plain := newSite("marker_7f3a9c_plain")
		plain.start(t).write()
		plain.expectFound(t, true, plain.dataDir, minio.Folder(), postgres.Folder())
	})
	t.Run("store contract", func(t *testing.T) {
		storetest.Contract(t, func(t *testing.T) store.Store {
			return keys(oldKey).Store(minio.NewStore(t)).(store.Objects)
		})
	})
	t.Run("catalog contract", func(t *testing.T) {
		catalogtest.Contract(t, func(t *testing.T) catalog.Catalog {
			return keys(oldKey).Catalog(open(t, postgres.NewDatabase(t))).(catalog.Shared)
		})
	})
}
