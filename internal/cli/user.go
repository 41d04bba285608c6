package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) userCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "user",
		Short: "Manage the users who log in with passwords",
		Long: `Manage the users who log in with passwords. One who logs in with a certificate or
a token needs only ACLs.`,
		Example: `  penstock user create alice
  penstock acl allow alice --topic orders --producer`,
	},
		a.userPasswordCommand("create NAME", "Create a user, who may do nothing until an ACL allows it", true),
		a.userPasswordCommand("passwd NAME", "Change a user's password, which ends the logins made with the old one", false),
		a.userListCommand(), a.userDeleteCommand())
}

func (c *connection) userNames(ctx context.Context) (names []string, _ error) {
	users, err := c.api.Users(ctx)
	for _, u := range users {
		names = append(names, u.Name)
	}
	return names, err
}

func (a *app) userPasswordCommand(use, short string, creates bool) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: argCount(1, 1), ValidArgsFunction: a.completeFirstArg((*connection).userNames)}
	cmd.Example = fmt.Sprintf("  penstock user %s alice --new-password-file alice.txt", cmd.Name())
	file := cmd.Flags().String("new-password-file", "", "the `FILE` with the user's password (default: $PENSTOCK_NEW_PASSWORD, or else ask)")
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
		name := args[0]
		users, err := api.Users(ctx)
		switch exists := slices.ContainsFunc(users, func(u wire.User) bool { return u.Name == name }); {
		case err != nil:
			return err
		case exists && creates:
			return fmt.Errorf("user %s already exists: `penstock user passwd` changes a password", name)
		case !exists && !creates:
			return fmt.Errorf("there is no user %q: `penstock user list` shows those there are", name)
		}
		password, err := a.readPassword("new-password", *file, "New password for "+name, "Again")
		if err != nil {
			return err
		}
		if err := api.SetPassword(ctx, name, password); err != nil {
			return err
		}
		if creates {
			a.sayf("Created user %s, who may do only what an ACL allows: see `penstock acl allow --help`.", name)
		} else {
			a.sayf("Changed the password of %s.", name)
		}
		return nil
	})
	return cmd
}

func (a *app) userListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the users", Example: `  penstock user list --format jsonl`, Args: argCount(0, 0)}
	format := formatFlag(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, _ []string) error {
		users, err := api.Users(ctx)
		if err != nil {
			return err
		}
		return printList(a.stdout, *format, users,
			left("user", func(u wire.User) string { return u.Name }),
			left("mechanisms", func(u wire.User) string { return strings.Join(u.Mechanisms, ", ") }))
	})
	return cmd
}

func (a *app) userDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a user's password, and end the logins made with it",
		Example:           `  penstock user delete alice`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).userNames),
		RunE: a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
			if err := api.DeleteUser(ctx, args[0]); err != nil {
				return err
			}
			a.sayf("Deleted user %[1]s. Any ACLs for that name remain: `penstock acl list %[1]s` shows them.", args[0])
			return nil
		}),
	}
}
