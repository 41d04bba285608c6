package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/migrate"
	"github.com/penstock-io/penstock/internal/render"
)

const maxImportParallel = 256

type importOptions struct {
	migrate.Config
	follow, verifyOnly, noVerify, noACLs bool
	sourceLogin                          loginFlags
	registry                             string
}

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import --from BROKERS",
		Short: "Move a Kafka cluster's topics and groups in",
		Long: `Move a Kafka cluster in: its topics and their configs, their committed records at
the same offsets, its groups' offsets and its ACLs. Then compare the two, record by record.

The source is only read. An import that is interrupted goes on from where it stopped
when it is run again.`,
		Example: `  penstock import --from kafka-1:9092,kafka-2:9092
  penstock import --from kafka-1:9092 --topics '^orders\.' --follow
  penstock import --from kafka-1:9092 --verify-only
  penstock import --from kafka-1:9093 --from-tls --from-user mirror --from-password-file mirror.txt
  penstock import --from kafka-1:9092 --registry http://registry:8081`,
		Args: argCount(0, 0),
	}
	var o importOptions
	flags := cmd.Flags()
	flags.StringSliceVar(&o.Source.Brokers, "from", nil, "the source's `BROKERS`, as HOST:PORT with commas between them")
	flags.StringVar(&o.registry, "registry", "", "also bring over the schemas of the registry at this `URL`, with their ids; alone, only those")
	flags.Func("topics", "only the topics whose names match this `REGEXP`", setPattern(&o.Topics))
	flags.Func("exclude", "leave out the topics whose names match this `REGEXP`", setPattern(&o.Exclude))
	flags.BoolVar(&o.follow, "follow", false, "keep copying until Ctrl-C, and then finish")
	flags.BoolVar(&o.verifyOnly, "verify-only", false, "compare the two clusters, and change nothing")
	flags.BoolVar(&o.noVerify, "no-verify", false, "do not compare them after copying")
	flags.BoolVar(&o.noACLs, "no-acls", false, "leave the source's ACLs behind")
	o.sourceLogin.add(flags, "from-", "at the source, ")
	flags.IntVar(&o.Parallel, "parallel", migrate.DefaultParallel, "work on this `COUNT` of partitions at once")
	overrides := topicConfigsFlag(cmd, "a config for every topic, in place of the source's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case o.registry != "" && o.verifyOnly:
			return usageError(cmd, errors.New("--verify-only does not go with --registry"))
		case o.registry != "" && len(o.Source.Brokers) == 0:
			return a.importSchemas(cmd.Context(), o.registry)
		case len(o.Source.Brokers) == 0:
			return usageError(cmd, errors.New("--from is missing"))
		case o.verifyOnly && (o.follow || o.noVerify):
			return usageError(cmd, errors.New("--verify-only goes with neither --follow nor --no-verify"))
		case o.Parallel < 1 || o.Parallel > maxImportParallel:
			return usageError(cmd, fmt.Errorf("--parallel must be from 1 to %d", maxImportParallel))
		}
		o.TopicConfigs = map[string]string{}
		for key, value := range overrides {
			o.TopicConfigs[key] = *value
		}
		return a.importKafka(cmd.Context(), o)
	}
	return cmd
}

func setPattern(pattern **regexp.Regexp) func(string) error {
	return func(text string) (err error) {
		*pattern, err = regexp.Compile(text)
		return err
	}
}

func (a *app) importKafka(ctx context.Context, o importOptions) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	if o.Target.Brokers, err = api.Brokers(ctx); err != nil {
		return err
	}
	if o.Source.Login, err = a.readLogin(o.sourceLogin); err != nil {
		return err
	}
	o.Target.Login, o.Appender, o.Notify = a.login, api, a.sayOverProgress
	m, err := migrate.Open(ctx, o.Config)
	if err != nil {
		return err
	}
	defer m.Close()
	if !o.verifyOnly {
		err = a.withSchemas(ctx, o.registry, o.follow, func(ctx context.Context) error { return a.copyKafka(ctx, m, o.follow) })
	}
	if err == nil && !o.verifyOnly && !o.noACLs {
		err = a.copyACLs(ctx, m)
	}
	if err == nil && !o.noVerify {
		err = a.verifyKafka(ctx, m)
	}
	if err == nil && m.Problems() > 0 {
		err = fmt.Errorf("the target is not a whole copy: %s, reported above", render.Count(m.Problems(), "problem"))
	}
	return err
}

func (a *app) copyKafka(ctx context.Context, m *migrate.Import, follow bool) error {
	signaled, release := interruptible(ctx)
	defer release()
	stop := a.watchImport(func() string { return copyStatus(&m.Progress) })
	defer stop()
	if follow {
		a.sayf("To cut over, stop the source's producers and consumers, and then press Ctrl-C.")
		defer context.AfterFunc(signaled, func() { a.sayOverProgress("Cutting over: copying the rest. Ctrl-C again stops at once.") })()
		if err := m.Follow(ctx, signaled.Done()); err != nil {
			return err
		}
	} else {
		ctx = signaled
	}
	moved, err := m.Copy(ctx)
	if stop(); err != nil {
		return fmt.Errorf("%w; run the same command to go on", err)
	}
	a.sayf("Copied %s (%s). The target has %s with %s, and the offsets of %s.",
		render.Count(m.Progress.Records.Load(), "record"), render.Bytes(m.Progress.Bytes.Load()),
		render.Count(moved.Topics, "topic"), render.Count(moved.Partitions, "partition"), render.Count(moved.Groups, "group"))
	return nil
}

func (a *app) copyACLs(ctx context.Context, m *migrate.Import) error {
	copied, err := m.CopyACLs(ctx)
	if copied > 0 {
		a.sayf("Copied %s. Passwords cannot be read from Kafka: set them with `penstock user create`.", render.Count(copied, "ACL"))
	}
	return err
}

func (a *app) verifyKafka(ctx context.Context, m *migrate.Import) error {
	ctx, release := interruptible(ctx)
	defer release()
	stop := a.watchImport(func() string { return "Verifying: " + share(&m.Progress) })
	tally, err := m.Verify(ctx)
	if stop(); err != nil {
		return fmt.Errorf("%w; --verify-only compares the clusters again", cmp.Or(context.Cause(ctx), err))
	}
	a.sayf("The same on both sides: %s.", render.Count(tally.Same, "record"))
	for _, line := range []struct {
		records int64
		what    string
	}{
		{tally.ExpiredOnSource, "Only on the target, since the source has expired them"},
		{tally.CompactedOnSource, "Only on the target, since the source has compacted them"},
		{tally.ExpiredOnTarget, "Only on the source, since the target has expired them"},
		{tally.CompactedOnTarget, "Only on the source, since the target has compacted them"},
		{tally.Unproven, "Taken to be compacted without finding a later record of the key, for lack of room"},
	} {
		if line.records > 0 {
			a.sayf("%s: %s.", line.what, render.Count(line.records, "record"))
		}
	}
	return nil
}
