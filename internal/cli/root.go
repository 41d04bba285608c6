// Package cli is the penstock command, with a file for each subcommand. Data
// goes to standard output and all else to standard error; a failure is one line
// there and a non-zero exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
)

const (
	defaultServer = "http://127.0.0.1:8092"

	exitFailure     = 1
	exitInterrupted = 130
)

var errInterrupted = errors.New("interrupted")

// app holds what the commands share.
type app struct {
	stdin  io.Reader
	stdout io.Writer
	stderr io.Writer

	server     string // --server
	plainHTTP  bool   // --plain-http
	loginFlags loginFlags
	// These are set by api, so that a password is asked for once.
	login  login.Login
	client *client.Client
}

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	err := a.rootCommand().Execute()
	if err == nil {
		return 0
	}
	a.sayf("penstock: %v", err)
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	return exitFailure
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "penstock",
		Short: "A Kafka-compatible broker whose topics are SQL tables",
		Long: `Penstock is a Kafka-compatible broker whose topics are SQL tables.

Every flag is also an environment variable: --server is PENSTOCK_SERVER.`,
		Example: `  penstock serve --demo
  penstock produce events events.jsonl
  penstock sql "select count(*) from events"`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(a.serveCommand(), a.backupCommand(), a.restoreCommand(), a.encryptionCommand(), a.certsCommand(), a.benchCommand(), a.doctorCommand(),
		a.pipelineCommand(), a.versionCommand())
	for _, cmd := range []*cobra.Command{
		a.topicCommand(), a.tableCommand(), a.groupCommand(), a.produceCommand(), a.consumeCommand(), a.sqlCommand(), a.clusterCommand(),
		a.importCommand(), a.userCommand(), a.aclCommand(), a.queryCommand(), a.keyCommand(), a.triggerCommand(), a.jobCommand(),
	} {
		a.clientFlags(cmd.PersistentFlags())
		root.AddCommand(cmd)
	}
	return root
}

// withSubcommands makes parent a command that only groups others.
func withSubcommands(parent *cobra.Command, children ...*cobra.Command) *cobra.Command {
	parent.AddCommand(children...)
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usageError(cmd, fmt.Errorf("unknown command %q", args[0]))
		}
		return cmd.Help()
	}
	return parent
}

// argCount accepts from least to most arguments.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, fmt.Errorf("%s is missing", strings.Fields(cmd.Use)[1+len(args)]))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
}

// sayf writes a line to standard error.
func (a *app) sayf(format string, args ...any) {
	_, _ = fmt.Fprintf(a.stderr, format+"\n", args...) // there is nowhere left to report a failure
}

// interruptible returns a context that SIGINT or SIGTERM ends, with
// errInterrupted as its cause. A second signal ends the process at once.
func interruptible(parent context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for range signals {
			if errors.Is(context.Cause(ctx), errInterrupted) {
				os.Exit(exitInterrupted)
			}
			cancel(errInterrupted)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	}
}
