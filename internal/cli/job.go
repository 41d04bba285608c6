package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/job"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) jobCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "job",
		Short: "Run a query for each window of time, into a topic",
		Example: `  penstock job create visits --window 1m --to visits_by_minute < visits.sql
  penstock job list`,
	}, append(a.changeCommands(client.Jobs, (*connection).jobNames), a.jobCreateCommand(), a.jobListCommand())...)
}

func (c *connection) jobNames(ctx context.Context) (names []string, _ error) {
	all, err := c.api.Jobs(ctx)
	for _, j := range all {
		names = append(names, j.Name)
	}
	return names, err
}

func (a *app) jobCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME [QUERY]",
		Short: "Create a job, which runs with your rights",
		Long: `Create a job, which runs with your rights. Its query, an argument or standard input, is run
once for each window with $window_start and $window_end, and each row becomes a message.`,
		Example: `  penstock job create visits --window 10m --every 1m --to busy_pages \
    'SELECT page, count(*) AS n FROM clicks WHERE time >= $window_start AND time < $window_end GROUP BY page'`,
		Args: argCount(1, 2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var spec wire.JobSpec
	flags := cmd.Flags()
	flags.StringVar(&spec.Topic, "to", "", "the `TOPIC` that takes the rows; a missing one is made, with a table")
	flags.StringVar(&spec.Window, "window", "", "each window's `LENGTH`, such as 30s, 5m, 1h, 1d, 1w, 1mo or 1y")
	flags.StringVar(&spec.Every, "every", "", "the `LENGTH` between the ends of sliding windows (default: --window)")
	late := flags.Duration("late", job.DefaultLate, "how long a window waits for late events")
	flags.Var((*moment)(&spec.From), "from", "run the windows that end after this time, or age such as 2h (default: now)")
	flags.Var((*moment)(&spec.Until), "until", "run no window that ends after this time")
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
		if spec.Topic == "" || spec.Window == "" {
			return usageError(cmd, errors.New("--to and --window are needed"))
		}
		spec.Name, spec.SQL, spec.LateMs = args[0], strings.Join(args[1:], ""), late.Milliseconds()
		if len(args) == 1 {
			text, err := io.ReadAll(a.stdin)
			if err != nil {
				return fmt.Errorf("read the query: %w", err)
			}
			spec.SQL = strings.TrimPrefix(string(text), "\ufeff")
		}
		if err := api.CreateJob(ctx, spec); err != nil {
			return err
		}
		a.sayf("Created job %s. `penstock consume %s` shows its rows.", spec.Name, spec.Topic)
		return nil
	})
	return cmd
}

func (a *app) jobListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List your jobs, or as an administrator all", Example: `  penstock job list --format jsonl`, Args: argCount(0, 0)}
	format := formatFlag(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, _ []string) error {
		all, err := api.Jobs(ctx)
		if err != nil {
			return err
		}
		return printList(a.stdout, *format, all,
			left("job", func(j wire.Job) string { return j.Name }),
			left("window", func(j wire.Job) string { return either(j.Every == j.Window, j.Window, j.Window+" every "+j.Every) }),
			left("topic", func(j wire.Job) string { return j.Topic }),
			left("state", func(j wire.Job) string { return j.State }),
			left("next end", func(j wire.Job) string { return j.Next.Format(time.RFC3339) }),
			right("windows", func(j wire.Job) int64 { return j.Windows }),
			right("rows", func(j wire.Job) int64 { return j.Rows }),
			left("error", func(j wire.Job) string { return strings.Join(strings.Fields(j.Error), " ") }))
	})
	return cmd
}

// moment is a flag for a time, or an age.
type moment time.Time

func (m *moment) Set(text string) error {
	p, err := parsePosition(text, time.Now())
	if *m = moment(p.time); err != nil || p.time.IsZero() {
		return errors.New("expected a time such as 2026-03-01T09:00:00Z, or an age such as 15m")
	}
	return nil
}

func (*moment) String() string { return "" }

func (*moment) Type() string { return "TIME" }
