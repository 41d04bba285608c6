package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
)

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore SOURCE",
		Short: "Make a new cluster from a backup",
		Long: `Make a new cluster from a backup, in an empty catalog and an empty store of any
kind. Then start brokers with the same --data, --store and --catalog.

No broker starts on a restore that has not finished. After an interruption, run
the same command again.

The new cluster is encrypted if --encryption-key-file is given, whether or not
the backup is. To restore an encrypted backup as plain data, give only
--backup-key-file.`,
		Example: `  penstock restore /mnt/backups/penstock --data /var/lib/penstock
  penstock restore s3://backups/penstock --backup 12 \
      --catalog postgres://db.example.com/penstock --store s3://events/penstock`,
		Args: argCount(1, 1),
	}
	number, target := backupFlag(cmd), groundFlags(cmd)
	backupKeyFile := cmd.Flags().String("backup-key-file", "", "the `FILE` of keys that the backup was taken with (default: --encryption-key-file)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		b, err := openBackup(ctx, args[0], archiveKeys{cmp.Or(*backupKeyFile, target.keyFile), *backupKeyFile == ""}, *number)
		if err != nil {
			return err
		}
		return a.withGround(ctx, *target, func(keys *seal.Keys, c catalog.Catalog, s store.Store) error {
			c, s, err := ground.Seal(ctx, keys, c, s)
			if err != nil {
				return err
			}
			return a.restore(ctx, b, c, s)
		})
	}
	return cmd
}

func (a *app) restore(ctx context.Context, b *backup.Backup, c catalog.Catalog, s store.Store) (err error) {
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
