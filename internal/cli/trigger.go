package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/trigger"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) triggerCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "trigger",
		Short: "Deliver a topic's events to an HTTP function",
		Example: `  penstock trigger create shipping --topic orders --url https://hooks.example.com/ship
  penstock trigger list`,
	}, append(a.changeCommands(client.Triggers, (*connection).triggerNames), a.triggerCreateCommand(), a.triggerListCommand())...)
}

func (c *connection) triggerNames(ctx context.Context) (names []string, _ error) {
	all, err := c.api.Triggers(ctx)
	for _, t := range all {
		names = append(names, t.Name)
	}
	return names, err
}

// changeCommands are those that triggers and jobs have in common.
func (a *app) changeCommands(kind client.Reactions, names func(*connection, context.Context) ([]string, error)) (all []*cobra.Command) {
	noun := strings.TrimSuffix(string(kind), "s")
	for verb, short := range map[string]string{"pause": "Stop a %s, which keeps its place", "resume": "Let a paused %s catch up", "delete": "End a %s"} {
		all = append(all, &cobra.Command{
			Use: verb + " NAME", Short: fmt.Sprintf(short, noun), Example: fmt.Sprintf("  penstock %s %s shipping", noun, verb),
			Args: argCount(1, 1), ValidArgsFunction: a.completeFirstArg(names),
			RunE: a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
				if err := api.Change(ctx, kind, args[0], verb); err != nil {
					return err
				}
				a.sayf("The %s %s is %sd.", noun, args[0], verb)
				return nil
			}),
		})
	}
	return all
}

func (a *app) triggerCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a trigger, and print the secret that signs its requests",
		Long: `Create a trigger, and print the secret that signs its requests. Each event is posted as a
CloudEvent, at least once and in order within its partition. The broker's --trigger-allow must allow the URL.`,
		Example: `  penstock trigger create shipping --topic orders --url https://hooks.example.com/ship --batch 100 > secret.txt`,
		Args:    argCount(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var spec wire.TriggerSpec
	from, flags := position{text: "end"}, cmd.Flags()
	flags.StringVar(&spec.Topic, "topic", "", "the `TOPIC` whose events are delivered")
	flags.StringVar(&spec.URL, "url", "", "the function's `URL`")
	flags.Var(&from, "from", "where to begin")
	flags.IntVar(&spec.Batch, "batch", 0, "send arrays of up to this `COUNT` of events (default: each by itself)")
	flags.IntVar(&spec.Lanes, "lanes", trigger.DefaultLanes, "the `COUNT` of requests that may be out at once, each for other partitions")
	flags.IntVar(&spec.Attempts, "attempts", trigger.DefaultAttempts, "the `COUNT` of attempts before an event is a dead letter, or -1 never to give up")
	backoff := flags.Duration("backoff", trigger.DefaultBackoff, "the wait after a first failure, which doubles up to a minute")
	timeout := flags.Duration("timeout", trigger.DefaultTimeout, "how long the function may take")
	flags.StringVar(&spec.DeadLetters, "dead-letters", "", "the `TOPIC` for events that are given up on (default: NAME.dead)")
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
		if spec.Topic == "" || spec.URL == "" {
			return usageError(cmd, errors.New("--topic and --url are needed"))
		}
		spec.Name, spec.From, spec.BackoffMs, spec.TimeoutMs = args[0], from.text, backoff.Milliseconds(), timeout.Milliseconds()
		if !from.time.IsZero() {
			spec.From = from.time.Format(time.RFC3339Nano)
		}
		secret, err := api.CreateTrigger(ctx, spec)
		if err != nil {
			return err
		}
		a.sayf("Created trigger %s. Its requests are signed with this secret, which is not shown again:", spec.Name)
		_, err = fmt.Fprintln(a.stdout, secret)
		return err
	})
	return cmd
}

func (a *app) triggerListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the triggers, with their lag", Example: `  penstock trigger list --format jsonl`, Args: argCount(0, 0)}
	format := formatFlag(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, _ []string) error {
		all, err := api.Triggers(ctx)
		if err != nil {
			return err
		}
		return printList(a.stdout, *format, all,
			left("trigger", func(t wire.Trigger) string { return t.Name }),
			left("topic", func(t wire.Trigger) string { return t.Topic }),
			left("state", func(t wire.Trigger) string { return t.State }),
			right("lag", func(t wire.Trigger) int64 { return t.Lag }),
			right("delivered", func(t wire.Trigger) int64 { return t.Delivered }),
			right("dead", func(t wire.Trigger) int64 { return t.DeadLettered }),
			right("expired", func(t wire.Trigger) int64 { return t.Expired }),
			left("error", func(t wire.Trigger) string { return t.Error }))
	})
	return cmd
}

// targets is the flag --trigger-allow. Commas or spaces separate several.
type targets trigger.Targets

func (all *targets) Set(text string) (err error) {
	for url := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		err = errors.Join(err, (*trigger.Targets)(all).Add(url))
	}
	return err
}

func (*targets) String() string { return "" }

func (*targets) Type() string { return "URL..." }
