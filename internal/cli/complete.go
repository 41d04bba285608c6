package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completionTimeout keeps a slow server from freezing the user's shell.
const completionTimeout = 2 * time.Second

// A nameLister asks the server for the names of one kind of thing.
type nameLister func(*connection, context.Context) ([]string, error)

func (c *connection) topicNames(ctx context.Context) ([]string, error) {
	topics, err := c.admin.ListTopics(ctx)
	return topics.Names(), err
}

func (c *connection) groupNames(ctx context.Context) ([]string, error) {
	groups, err := c.admin.ListGroups(ctx)
	return groups.Groups(), err
}

func (c *connection) tableNames(ctx context.Context) ([]string, error) {
	tables, err := c.api.Tables(ctx)
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names, err
}

// completeName completes from the server's names, and offers none if it cannot be reached.
func (a *app) completeName(list nameLister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if applyEnvironment(cmd.Flags()) != nil { // completion skips the hook that does this
			return nil, cobra.ShellCompDirectiveError
		}
		a.stderr = io.Discard // so that no password is asked for
		c, err := a.connect(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		defer c.close()
		names, _ := list(c, ctx)
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFirstArg completes a name as the first argument, and files after it.
func (a *app) completeFirstArg(list nameLister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.completeName(list)(cmd, args, typed)
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag is not defined
	}
}
