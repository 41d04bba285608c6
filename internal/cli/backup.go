package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/seal"
)

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DESTINATION",
		Short: "Back up a running cluster",
		Long: `Back up a running cluster to a directory or to s3://BUCKET/PREFIX: its topics,
groups and tables, all as of one moment.

Only the bytes that the destination lacks are copied. An interrupted backup harms
no earlier one, and the next goes on from where it stopped.

With --encryption-key-file the backup is encrypted. An encrypted cluster needs it.`,
		Example: `  penstock backup /mnt/backups/penstock --keep 14
  penstock backup s3://backups/penstock
  penstock backup list /mnt/backups/penstock`,
		Args: argCount(1, 1),
	}
	var options backup.Options
	cmd.Flags().IntVar(&options.Keep, "keep", 0, "afterwards delete all but the last `COUNT` backups (default: keep all)")
	cmd.Flags().BoolVar(&options.Full, "full", false, "copy everything again, sharing nothing with earlier backups")
	a.clientFlags(cmd.Flags())
	keys := archiveKeysFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("keep") && options.Keep < 1 {
			return usageError(cmd, errors.New("--keep must be at least 1"))
		}
		return a.backup(cmd.Context(), args[0], *keys, options)
	}
	cmd.AddCommand(a.backupListCommand(), a.backupVerifyCommand())
	return cmd
}

func (a *app) backup(ctx context.Context, destination string, keys archiveKeys, options backup.Options) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	if _, err := api.Brokers(ctx); err != nil { // before a folder is made for nothing
		return err
	}
	archive, err := openArchive(ctx, destination, keys)
	if err != nil {
		return err
	}
	var info backup.Info
	err = a.copying(ctx, "Copied", func(ctx context.Context, progress *backup.Progress) error {
		info, err = archive.Take(ctx, api, options, progress)
		return err
	})
	if err == nil {
		a.sayf("Backup %d is complete: the catalog, and %s in %s, of which %s was new.",
			info.Number, render.Bytes(info.Bytes), render.Count(info.Files, "file"), render.Bytes(info.NewBytes))
	}
	return err
}

func (a *app) backupListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list SOURCE",
		Short:   "List the complete backups in a directory or on S3",
		Example: `  penstock backup list s3://backups/penstock`,
		Args:    argCount(1, 1),
	}
	format, keys := formatFlag(cmd), archiveKeysFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		archive, err := openExistingArchive(cmd.Context(), args[0], *keys)
		if err != nil {
			return err
		}
		infos, err := archive.List(cmd.Context())
		return errors.Join(printList(a.stdout, *format, infos,
			right("backup", func(b backup.Info) int { return b.Number }),
			left("time", func(b backup.Info) string { return b.Time.Format(time.RFC3339) }),
			right("files", func(b backup.Info) int { return b.Files }),
			right("size", func(b backup.Info) string { return render.Bytes(b.Bytes) }),
			right("new", func(b backup.Info) string { return render.Bytes(b.NewBytes) }),
		), err)
	}
	return cmd
}

func (a *app) backupVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify SOURCE",
		Short:   "Read a whole backup and check its checksums",
		Example: `  penstock backup verify /mnt/backups/penstock --backup 12`,
		Args:    argCount(1, 1),
	}
	number, keys := backupFlag(cmd), archiveKeysFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		b, err := openBackup(cmd.Context(), args[0], *keys, *number)
		if err != nil {
			return err
		}
		err = a.copying(cmd.Context(), "Checked", b.Verify)
		if errors.Is(err, codec.ErrDamaged) {
			return fmt.Errorf("backup %d: %w; later backups would share the damage, so take one with --full", b.Number, err)
		} else if err == nil {
			a.sayf("Backup %d is sound: %s in %s.", b.Number, render.Bytes(b.Bytes), render.Count(b.Files, "file"))
		}
		return err
	}
	return cmd
}

func backupFlag(cmd *cobra.Command) *int {
	return cmd.Flags().Int("backup", backup.Newest, "the backup's `NUMBER` (default: the newest)")
}

// archiveKeys names the keys of an archive.
type archiveKeys struct {
	file      string
	ifItNeeds bool // a plain archive is opened without them
}

func archiveKeysFlag(cmd *cobra.Command) *archiveKeys {
	keys := new(archiveKeys)
	cmd.Flags().StringVar(&keys.file, "encryption-key-file", "", "the `FILE` of keys that encrypt the backups")
	return keys
}

func openArchive(ctx context.Context, place string, named archiveKeys) (*backup.Archive, error) {
	if place == "" || strings.Contains(place, "://") && !strings.HasPrefix(place, "s3://") {
		return nil, fmt.Errorf("backups are kept in a directory or at s3://BUCKET/PREFIX, not %q", place)
	}
	keys, err := seal.ReadKeys(named.file)
	if err != nil {
		return nil, err
	}
	s, err := ground.OpenStore(ctx, place, "")
	if err != nil {
		return nil, err
	}
	switch archive, err := backup.OpenSealedArchive(ctx, s, keys); {
	case !errors.Is(err, seal.ErrPlain):
		return archive, err
	case named.ifItNeeds:
		return backup.OpenArchive(ctx, s)
	default:
		return nil, fmt.Errorf("%w; its backups need no key, and encrypted ones need a destination of their own", err)
	}
}

// openExistingArchive does not make a folder of a mistyped name.
func openExistingArchive(ctx context.Context, place string, keys archiveKeys) (*backup.Archive, error) {
	if _, err := os.Stat(place); errors.Is(err, fs.ErrNotExist) && place != "" && !strings.Contains(place, "://") {
		return nil, fmt.Errorf("there is no folder %s", place)
	}
	return openArchive(ctx, place, keys)
}

func openBackup(ctx context.Context, place string, keys archiveKeys, number int) (*backup.Backup, error) {
	archive, err := openExistingArchive(ctx, place, keys)
	if err != nil {
		return nil, err
	}
	return archive.Open(ctx, number)
}

// copying shows the progress of work that a signal may interrupt.
func (a *app) copying(ctx context.Context, verb string, work func(context.Context, *backup.Progress) error) error {
	ctx, release := interruptible(ctx)
	defer release()
	var progress backup.Progress
	defer a.showProgress(func() string {
		return fmt.Sprintf("%s %s of %s", verb, render.Bytes(progress.Done.Load()), render.Bytes(progress.Total.Load()))
	})()
	if err := work(ctx, &progress); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
