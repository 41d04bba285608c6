package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/store"
)

// groundPlace is where a command that needs no broker finds a cluster's data.
// Its flags mean what they mean for serve.
type groundPlace struct{ dataDir, storeURL, catalogURL, keyFile string }

func groundFlags(cmd *cobra.Command) *groundPlace {
	place, flags := new(groundPlace), cmd.Flags()
	flags.StringVar(&place.dataDir, "data", server.DefaultConfig().DataDir, "the `DIR` that holds the broker's data")
	flags.StringVar(&place.storeURL, "store", "", "a `DIR` or s3://BUCKET/PREFIX for messages and tables (default: inside --data)")
	flags.StringVar(&place.catalogURL, "catalog", "", "a postgres:// `URL` for the catalog (default: inside --data)")
	flags.StringVar(&place.keyFile, "encryption-key-file", "", "the `FILE` of keys that encrypt the cluster's data")
	return place
}

// withGround gives work the keys, if there are any, and the catalog and the store that lie beneath them.
func (a *app) withGround(ctx context.Context, place groundPlace, work func(*seal.Keys, catalog.Catalog, store.Store) error) error {
	keys, err := seal.ReadKeys(place.keyFile)
	switch {
	case err != nil:
		return err
	case place.catalogURL != "" && place.storeURL == "":
		return errors.New("--catalog needs --store: an s3:// URL, or a directory that every broker has mounted")
	case place.catalogURL == "" && place.dataDir == "":
		return errors.New("--data must name a folder")
	case place.catalogURL == "":
		lock, err := ground.Lock(place.dataDir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	s, err := ground.OpenStore(ctx, place.storeURL, place.dataDir)
	if err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c, err := ground.OpenCatalog(ctx, place.catalogURL, place.dataDir, logger)
	if err != nil {
		return err
	}
	return errors.Join(work(keys, c, s), c.Close())
}
