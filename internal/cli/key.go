package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) keyCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "key",
		Short: "Manage the shared access keys of Event Hubs' clients",
		Long: `Manage the shared access keys with which clients of Azure Event Hubs log in.
A key acts as the user of the same name.`,
		Example: `  penstock key set sensors
  penstock acl allow sensors --topic readings --producer`,
	}, a.keySetCommand(), a.keyListCommand(), &cobra.Command{
		Use: "delete NAME", Short: "Delete a key, and end the logins made with it", Example: `  penstock key delete sensors`, Args: argCount(1, 1),
		RunE: a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
			if err := api.DeleteKey(ctx, args[0]); err != nil {
				return err
			}
			a.sayf("Deleted key %s.", args[0])
			return nil
		}),
	})
}

func (a *app) keySetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Create a key or replace its secret, and print its connection string", Args: argCount(1, 1),
		Example: `  penstock key set sensors --secret-file primary.txt
  penstock key set sensors --keep-previous`,
	}
	var spec wire.KeySpec
	file := cmd.Flags().String("secret-file", "", "the `FILE` with a secret that clients already have (default: a new one)")
	cmd.Flags().BoolVar(&spec.KeepPrevious, "keep-previous", false, "let the secret before this one go on working, until the next change")
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
		if *file != "" {
			text, err := os.ReadFile(*file)
			if err != nil {
				return fmt.Errorf("--secret-file: cannot read that file: %w", errors.Unwrap(err)) // the path may be the secret, by mistake
			} else if spec.Secret = strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")); spec.Secret == "" || !utf8.Valid(text) {
				return errors.New("--secret-file must hold the secret as UTF-8 text")
			}
		}
		secret, err := api.SetKey(ctx, args[0], spec)
		if err != nil {
			return err
		}
		a.sayf("Key %[1]s may do what the ACLs allow user %[1]s. Its connection string is not shown again:", args[0])
		_, err = fmt.Fprintf(a.stdout, "Endpoint=sb://%s/;SharedAccessKeyName=%s;SharedAccessKey=%s\n", api.Host(), args[0], secret)
		return err
	})
	return cmd
}

func (a *app) keyListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the keys", Example: `  penstock key list --format jsonl`, Args: argCount(0, 0)}
	format := formatFlag(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, _ []string) error {
		keys, err := api.Keys(ctx)
		if err != nil {
			return err
		}
		return printList(a.stdout, *format, keys,
			left("key", func(k wire.Key) string { return k.Name }),
			right("secrets", func(k wire.Key) int { return k.Secrets }))
	})
	return cmd
}
