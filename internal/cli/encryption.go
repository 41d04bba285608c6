package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
)

func (a *app) encryptionCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "encryption",
		Short: "See what each encryption key seals, and retire old keys",
		Long: `See what each encryption key seals, and retire old keys.

These commands open the catalog and the store themselves, so give them the same
--data, --store, --catalog and --encryption-key-file as the brokers.`,
		Example: `  penstock encryption status --data ./penstock-data --encryption-key-file keys`,
	}, a.encryptionStatusCommand(), a.resealCommand())
}

// keyStatus is a line of `encryption status`.
type keyStatus struct {
	Key    string `json:"key"`
	State  string `json:"state"`
	Values int    `json:"catalogValues"`
	Files  int    `json:"files"`
	Bytes  int64  `json:"bytes"`
}

func (a *app) encryptionStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what each key seals",
		Long: `Show what each key seals. The "current" key seals new data, a "needed" one must
stay in the key file, and an "unused" one can leave it.

With --catalog the brokers may be running. Without it, stop the broker first.`,
		Example: `  penstock encryption status --data /var/lib/penstock --encryption-key-file /etc/penstock/keys`,
		Args:    argCount(0, 0),
	}
	place, format := groundFlags(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withSealedGround(cmd.Context(), *place, func(keys *seal.Keys, c catalog.Catalog, s store.Store) error {
			uses, err := ground.SurveyKeys(cmd.Context(), keys, c, s)
			if err != nil {
				return err
			}
			lines := make([]keyStatus, len(uses))
			for i, u := range uses {
				lines[i] = keyStatus{u.Key.String(), keyState(u, keys.Current()), u.Values, u.Files, u.Bytes}
			}
			return printList(a.stdout, *format, lines,
				left("key", func(k keyStatus) string { return k.Key }),
				left("state", func(k keyStatus) string { return k.State }),
				right("catalog values", func(k keyStatus) int { return k.Values }),
				right("files", func(k keyStatus) int { return k.Files }),
				right("size", func(k keyStatus) string { return render.Bytes(k.Bytes) }),
			)
		})
	}
	return cmd
}

func keyState(u seal.Use, current seal.KeyID) string {
	switch {
	case u.Key == current:
		return "current"
	case u.Needed || u.Values > 0 || u.Files > 0:
		return "needed"
	}
	return "unused"
}

func (a *app) resealCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reseal",
		Short: "Seal everything with the first key, so that the others can go",
		Long: `Seal everything with the first key in the key file, so that the others can be
removed from it. Stop every broker first.

Only what an older key seals is rewritten. After an interruption, brokers can
start as before, and the command can be run again.`,
		Example: `  penstock encryption reseal --data /var/lib/penstock --encryption-key-file /etc/penstock/keys`,
		Args:    argCount(0, 0),
	}
	place := groundFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, release := interruptible(cmd.Context())
		defer release()
		return a.withSealedGround(ctx, *place, func(keys *seal.Keys, c catalog.Catalog, s store.Store) error {
			var done atomic.Int64
			stop := a.showProgress(func() string { return "Resealed " + render.Bytes(done.Load()) })
			retired, err := ground.Reseal(ctx, keys, c, s, func(bytes int64) { done.Add(bytes) })
			if stop(); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			a.sayf("Everything is sealed with key %s; %s of files was rewritten.", keys.Current(), render.Bytes(done.Load()))
			if len(retired) > 0 {
				a.sayf("The cluster needs only the first key in %s. Backups still need the keys that they were taken with.", place.keyFile)
			}
			return nil
		})
	}
	return cmd
}

// withSealedGround is withGround for a cluster that exists and has keys.
func (a *app) withSealedGround(ctx context.Context, place groundPlace, work func(*seal.Keys, catalog.Catalog, store.Store) error) error {
	if place.keyFile == "" {
		return errors.New("--encryption-key-file must name the cluster's key file")
	}
	if place.catalogURL == "" && !ground.HasCatalog(place.dataDir) {
		return fmt.Errorf("there is no data in %s; name the broker's folder with --data", place.dataDir)
	}
	return a.withGround(ctx, place, work)
}
