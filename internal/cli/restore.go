package cli

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/server"
)

// restoreTarget has the meaning that its flags have for serve.
type restoreTarget struct{ dataDir, storeURL, catalogURL string }

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore SOURCE",
		Short: "Make a new cluster from a backup",
		Long: `Make a new cluster from a backup, in an empty catalog and an empty store of any
kind. Then start brokers with the same --data, --store and --catalog.

No broker starts on a restore that has not finished. After an interruption, run
the same command again.`,
		Example: `  penstock restore /mnt/backups/penstock --data /var/lib/penstock
  penstock restore s3://backups/penstock --backup 12 \
      --catalog postgres://db.example.com/penstock --store s3://events/penstock`,
		Args: argCount(1, 1),
	}
	number := backupFlag(cmd)
	var target restoreTarget
	cmd.Flags().StringVar(&target.dataDir, "data", server.DefaultConfig().DataDir, "the `DIR` that will hold the broker's data")
	cmd.Flags().StringVar(&target.storeURL, "store", "", "a `DIR` or s3://BUCKET/PREFIX for messages and tables (default: inside --data)")
	cmd.Flags().StringVar(&target.catalogURL, "catalog", "", "a postgres:// `URL` for the catalog (default: inside --data)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		b, err := openBackup(cmd.Context(), args[0], *number)
		if err != nil {
			return err
		}
		return a.restore(cmd.Context(), b, target)
	}
	return cmd
}

func (a *app) restore(ctx context.Context, b *backup.Backup, target restoreTarget) (err error) {
	switch {
	case target.catalogURL != "" && target.storeURL == "":
		return errors.New("--catalog needs --store: an s3:// URL, or a directory that every broker has mounted")
	case target.catalogURL == "" && target.dataDir == "":
		return errors.New("--data must name a folder")
	case target.catalogURL == "":
		lock, err := ground.Lock(target.dataDir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	s, err := ground.OpenStore(ctx, target.storeURL, target.dataDir)
	if err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c, err := ground.OpenCatalog(ctx, target.catalogURL, target.dataDir, logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()

	var clusterID string
	err = a.copying(ctx, "Restored", func(ctx context.Context, progress *backup.Progress) error {
		clusterID, err = b.Restore(ctx, c, s, progress)
		return err
	})
	if err == nil {
		a.sayf("Restored backup %d, of %s, as cluster %s: %s in %s.",
			b.Number, b.Time.Format(time.RFC3339), clusterID, render.Bytes(b.Bytes), render.Count(b.Files, "file"))
		a.sayf("Retention goes by the clock: a broker will delete the messages that have expired since then.")
	}
	return err
}
