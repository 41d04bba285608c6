package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/doctor"
	"github.com/penstock-io/penstock/internal/render"
)

var platformFlags = []string{"config", "data", "store", "catalog"}

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that a platform is fit for a broker, or that a cluster is well",
		Long: `Given the settings of serve, measure the store and the catalog, and check the clock, the limits,
the certificates and the addresses. Run it as the broker's user. It writes about 130 MB, and removes them.

Given --server or --verify instead, check a cluster that is running.
Each finding is a pass, a warning or a failure, and any failure makes the exit status 1.`,
		Example: `  penstock doctor --config /etc/penstock/penstock.yaml
  penstock doctor --catalog postgres://penstock@db/penstock --store s3://events/prod
  penstock doctor --server https://broker.example.com:8092 --verify`,
		Args: argCount(0, 0),
	}
	flags := cmd.Flags()
	verify := flags.Bool("verify", false, "have the running cluster read back every checksum and index entry")
	format := formatFlag(cmd)
	a.clientFlags(flags)
	settings := serveFlags(cmd)
	// Variables, such as a container's, choose the kind of check only if the command line does not.
	var running bool
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error {
		running = flags.Changed("server")
		decided := running || slices.ContainsFunc(platformFlags, flags.Changed)
		err := applyEnvironment(flags)
		if !decided {
			running = flags.Changed("server") && !slices.ContainsFunc(platformFlags, flags.Changed)
		}
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, release := interruptible(cmd.Context())
		defer release()
		counts := map[doctor.Verdict]int{}
		report := func(f doctor.Finding) {
			counts[f.Verdict]++
			a.printFinding(*format, f)
		}
		var err error
		if *verify || running {
			err = a.examineCluster(ctx, *verify, report)
		} else if err = settings.load(cmd); err == nil {
			doctor.Platform(ctx, settings.Config, report)
		}
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		} else if counts[doctor.Fail] > 0 {
			return fmt.Errorf("%s, and %s", render.Count(counts[doctor.Fail], "failure"), render.Count(counts[doctor.Warn], "warning"))
		}
		a.sayf("No failures, and %s.", render.Count(counts[doctor.Warn], "warning"))
		return nil
	}
	return cmd
}

func (a *app) examineCluster(ctx context.Context, verify bool, report doctor.Report) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	if doctor.Cluster(ctx, api, a.login, report) && verify {
		var read atomic.Int64
		var findings []doctor.Finding
		stop := a.showProgress(func() string { return render.Bytes(read.Load()) + " verified" })
		doctor.Verify(ctx, api, read.Store, func(f doctor.Finding) { findings = append(findings, f) })
		stop()
		for _, f := range findings {
			report(f)
		}
	}
	return nil
}

func (a *app) printFinding(f format, finding doctor.Finding) {
	if f == formatJSONL {
		_ = printJSON(a.stdout, finding) // the exit status still tells
		return
	}
	fmt.Fprintf(a.stdout, "%s  %-18s  %s\n", finding.Verdict, finding.Check, render.Printable(finding.Found))
	if finding.Advice != "" {
		fmt.Fprintf(a.stdout, "%26s%s\n", "→ ", finding.Advice)
	}
}
