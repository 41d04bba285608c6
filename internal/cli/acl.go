package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) aclCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "acl",
		Short: "Say who may do what",
		Long: `Say who may do what, by Kafka's protocol, HTTP and SQL alike. Nothing is allowed
until an ACL allows it, and one that denies it wins.

USER is a name, a certificate's subject such as CN=billing, or '*' for every user.`,
		Example: `  penstock acl allow alice --topic orders --producer
  penstock acl list`,
	},
		a.aclAddCommand("allow USER", "Allow a user something", false),
		a.aclAddCommand("deny USER", "Deny a user something, whatever else allows it", true),
		a.aclListCommand(), a.aclRemoveCommand())
}

// aclFlags describe some ACLs, apart from their user.
type aclFlags struct {
	names                                 map[acl.Kind]*[]string
	operations                            []string
	host                                  string
	cluster, prefixed, producer, consumer bool
}

func addACLFlags(cmd *cobra.Command) *aclFlags {
	flags := cmd.Flags()
	flags.SortFlags = false
	f := &aclFlags{names: map[acl.Kind]*[]string{
		acl.Topic:           flags.StringArray("topic", nil, "a topic's `NAME`, which also covers its tables and schemas; '*' is every one; may be repeated"),
		acl.Group:           flags.StringArray("group", nil, "a consumer group's `NAME`; may be repeated"),
		acl.TransactionalID: flags.StringArray("transactional-id", nil, "a transactional producer's `ID`; may be repeated"),
	}}
	flags.BoolVar(&f.cluster, "cluster", false, "the cluster itself; Alter on it makes an administrator")
	flags.BoolVar(&f.prefixed, "prefixed", false, "cover every name that begins with those given")
	flags.StringSliceVarP(&f.operations, "operation", "o", nil, "`OPERATIONS`: read, write, create, delete, alter, describe, describe-configs, alter-configs or all")
	flags.BoolVar(&f.producer, "producer", false, "what a producer needs: write, create and describe-configs on topics, and write on transactional ids")
	flags.BoolVar(&f.consumer, "consumer", false, "what a consumer or a query needs: read on topics and groups")
	flags.StringVar(&f.host, "host", "", "only from this IP `ADDRESS`")
	return f
}

func (f *aclFlags) resources() (all []acl.Resource) {
	for _, kind := range []acl.Kind{acl.Topic, acl.Group, acl.TransactionalID} {
		for _, name := range *f.names[kind] {
			all = append(all, acl.Resource{Kind: kind, Name: name})
		}
	}
	if f.cluster {
		all = append(all, acl.TheCluster)
	}
	return all
}

// operationsOn returns the names of the operations that the flags give on a kind of resource.
func (f *aclFlags) operationsOn(kind string) (names []string, _ error) {
	var operations []acl.Operation
	for _, name := range f.operations {
		op, err := acl.ParseOperation(name)
		if err != nil {
			return nil, err
		}
		operations = append(operations, op)
	}
	switch {
	case f.producer && kind == acl.Topic.String():
		operations = append(operations, acl.Write, acl.Create, acl.DescribeConfigs)
	case f.producer && kind == acl.TransactionalID.String():
		operations = append(operations, acl.Write)
	}
	if f.consumer && (kind == acl.Topic.String() || kind == acl.Group.String()) {
		operations = append(operations, acl.Read)
	}
	slices.Sort(operations)
	for _, op := range slices.Compact(operations) {
		names = append(names, op.String())
	}
	return names, nil
}

func principalOf(user string) string { return string(acl.User(strings.TrimPrefix(user, "User:"))) }

// spell returns the ACLs that the flags describe in full.
func (f *aclFlags) spell(user string, deny bool) (all []wire.ACL, _ error) {
	if _, err := netip.ParseAddr(f.host); err != nil && f.host != "" && f.host != acl.Any {
		return nil, errors.New("--host must be an IP address")
	}
	for _, on := range f.resources() {
		operations, err := f.operationsOn(on.Kind.String())
		switch {
		case err != nil:
			return nil, err
		case operations == nil:
			return nil, fmt.Errorf("say what may be done to %s, with --operation, --producer or --consumer", on)
		case strings.Contains(on.Name, acl.Any) && (on.Name != acl.Any || f.prefixed):
			return nil, fmt.Errorf("%s would match only names with a star in them: use '*' alone, or --prefixed without one", on)
		}
		for _, op := range operations {
			all = append(all, wire.ACL{
				Principal: principalOf(user), Host: cmp.Or(f.host, acl.Any), Operation: op,
				Kind: on.Kind.String(), Name: on.Name, Prefixed: f.prefixed && on != acl.TheCluster, Deny: deny,
			})
		}
	}
	if all == nil {
		return nil, errors.New("say what it is about, with --topic, --group, --transactional-id or --cluster")
	}
	return all, nil
}

// selected returns the server's ACLs that match every flag given, and the user if there is one.
func (f *aclFlags) selected(ctx context.Context, api *client.Client, user []string) (matches []wire.ACL, _ error) {
	all, err := api.ACLs(ctx)
	resources, anyOperation := f.resources(), f.operations == nil && !f.producer && !f.consumer
	for _, r := range all {
		operations, err := f.operationsOn(r.Kind)
		if err != nil {
			return nil, err
		}
		named := slices.ContainsFunc(resources, func(on acl.Resource) bool {
			return on.Kind.String() == r.Kind && on.Name == r.Name && (r.Prefixed == f.prefixed || on == acl.TheCluster)
		})
		if (named || resources == nil && (r.Prefixed || !f.prefixed)) && (anyOperation || slices.Contains(operations, r.Operation)) &&
			(f.host == "" || f.host == r.Host) && (len(user) == 0 || principalOf(user[0]) == r.Principal) {
			matches = append(matches, r)
		}
	}
	return matches, err
}

func (a *app) aclAddCommand(use, short string, deny bool) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: argCount(1, 1), ValidArgsFunction: a.completeFirstArg((*connection).userNames)}
	cmd.Example = fmt.Sprintf(`  penstock acl %[1]s alice --topic orders --producer
  penstock acl %[1]s CN=billing --topic shop. --group billing --prefixed --consumer
  penstock acl %[1]s bob --cluster --operation all`, cmd.Name())
	f := addACLFlags(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
		acls, err := f.spell(args[0], deny)
		if err != nil {
			return usageError(cmd, err)
		}
		if err := api.AddACLs(ctx, acls); err != nil {
			return err
		}
		a.sayf("Added %s:", render.Count(len(acls), "ACL"))
		return printACLs(a.stderr, formatTable, acls)
	})
	return cmd
}

func (a *app) aclListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [USER]",
		Short: "List the ACLs, or those that match",
		Example: `  penstock acl list
  penstock acl list alice --topic orders`,
		Args:              argCount(0, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).userNames),
	}
	f, format := addACLFlags(cmd), formatFlag(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
		acls, err := f.selected(ctx, api, args)
		if err != nil {
			return err
		}
		return printACLs(a.stdout, *format, acls)
	})
	return cmd
}

func (a *app) aclRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove USER",
		Short: "Remove the ACLs that `acl list` shows for the same arguments",
		Example: `  penstock acl remove alice --topic orders --operation write
  penstock acl remove alice --yes`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).userNames),
	}
	f, yes := addACLFlags(cmd), yesFlag(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
		acls, err := f.selected(ctx, api, args)
		if err != nil {
			return err
		} else if acls == nil {
			return fmt.Errorf("no ACL matches: `penstock acl list %s` shows those there are", args[0])
		}
		if err := printACLs(a.stderr, formatTable, acls); err != nil {
			return err
		}
		if !*yes {
			if err := a.confirm(); err != nil {
				return err
			}
		}
		if err := api.RemoveACLs(ctx, acls); err != nil {
			return err
		}
		a.sayf("Removed %s.", render.Count(len(acls), "ACL"))
		return nil
	})
	return cmd
}

func printACLs(w io.Writer, f format, acls []wire.ACL) error {
	return printList(w, f, acls,
		left("principal", func(r wire.ACL) string { return r.Principal }),
		left("permission", func(r wire.ACL) string { return either(r.Deny, "deny", "allow") }),
		left("operation", func(r wire.ACL) string { return r.Operation }),
		left("resource", func(r wire.ACL) string { return r.Kind + ":" + r.Name }),
		left("pattern", func(r wire.ACL) string { return either(r.Prefixed, "prefixed", "literal") }),
		left("host", func(r wire.ACL) string { return r.Host }))
}
