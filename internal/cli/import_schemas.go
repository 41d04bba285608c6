package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/render"
)

// schemaFollowInterval is how often an import that follows looks for new schemas.
const schemaFollowInterval = 30 * time.Second

// withSchemas copies schemas before the records, so that tables can read those,
// and again after, for any that were registered meanwhile.
func (a *app) withSchemas(ctx context.Context, source string, follow bool, copyRecords func(context.Context) error) error {
	if source == "" {
		return copyRecords(ctx)
	}
	if _, err := a.copySchemas(ctx, source); err != nil {
		return err
	}
	following, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	if follow {
		follower.Go(func() { a.followSchemas(following, source) })
	}
	err := copyRecords(ctx)
	stop()
	if follower.Wait(); err != nil {
		return err
	}
	return a.importSchemas(ctx, source)
}

func (a *app) followSchemas(ctx context.Context, source string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(schemaFollowInterval):
		}
		if _, err := a.copySchemas(ctx, source); err != nil && ctx.Err() == nil {
			a.sayOverProgress("Cannot copy schemas, and will try again: " + err.Error())
		}
	}
}

func (a *app) importSchemas(ctx context.Context, source string) error {
	copied, err := a.copySchemas(ctx, source)
	if err == nil {
		a.sayf("The target has the registry's %s, with %s.", render.Count(copied.Subjects, "subject"), render.Count(copied.Versions, "version"))
	}
	return err
}

func (a *app) copySchemas(ctx context.Context, source string) (registry.Copied, error) {
	from, err := registry.NewRemote(source)
	if err != nil {
		return registry.Copied{}, fmt.Errorf("--registry: %w", err)
	}
	defer from.Close()
	api, err := a.api()
	if err != nil {
		return registry.Copied{}, err
	}
	to, err := registry.NewRemote(api.RegistryURL())
	if err = errors.Join(err, api.Ready(ctx)); err != nil {
		return registry.Copied{}, err
	}
	defer to.Close()
	to.UseTransport(a.login.HTTPClient().Transport)
	return registry.Copy(ctx, from, to)
}
