package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/pipeline"
	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/render"
)

func (a *app) pipelineRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a pipeline",
		Long: `Run a pipeline until its input ends, or until Ctrl-C or SIGTERM. It creates the
topics that are missing, and delivers all that it has read before it exits.`,
		Example: `  penstock pipeline run examples/pipelines/packets.yaml --input traffic.pcap --dry-run
  penstock pipeline run examples/pipelines/syslog.yaml --brokers kafka-1:9092 --metrics 127.0.0.1:9464`,
		Args: argCount(1, 1),
	}
	options := pipeline.Options{Notef: a.sayf}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Brokers, "brokers", []string{"127.0.0.1:9092"}, "Kafka addresses, as `HOST:PORT` with commas between")
	inputs := inputFlag(cmd)
	dryRun := flags.Bool("dry-run", false, "print what would be sent, a line of JSON each, and send nothing")
	metrics := flags.String("metrics", "", "serve Prometheus metrics at /metrics on this `HOST:PORT`")
	a.loginFlags.add(flags, "", "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := a.loadPipeline(args[0], *inputs)
		if err != nil {
			return err
		}
		defer p.Close()
		if options.Login, err = a.readLogin(a.loginFlags); err != nil {
			return err
		}
		if *dryRun {
			options.DryRun = a.stdout
		}
		return a.runPipeline(cmd.Context(), p, options, *metrics)
	}
	return cmd
}

func (a *app) runPipeline(ctx context.Context, p *pipeline.Pipeline, o pipeline.Options, metricsAddress string) (err error) {
	ctx, release := interruptible(ctx)
	defer release()
	run, err := p.Open(ctx, o)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if metricsAddress != "" {
		stop, err := a.servePipelineMetrics(metricsAddress, run.Metrics())
		if err != nil {
			return err
		}
		defer stop()
	}
	if !p.Finite() {
		a.sayf("Reading %s until Ctrl-C.", run.Reading())
	}
	stopProgress := a.showPipelineProgress(run, o.DryRun == nil && isTerminal(a.stderr))
	err = run.Run(ctx)
	stopProgress()
	a.printPipelineSummary(run.Summary(), o.DryRun != nil)
	if err == nil && p.Finite() {
		return context.Cause(ctx)
	}
	return err
}

func (a *app) servePipelineMetrics(address string, metrics prometheus.Gatherer) (stop func(), _ error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it ends only with Close
	a.sayf("Metrics are at http://%s/metrics.", listener.Addr())
	return func() {
		server.Close()
		serving.Wait()
	}, nil
}

// showPipelineProgress keeps a count on the terminal's last line.
func (a *app) showPipelineProgress(run *pipeline.Run, wanted bool) (stop func()) {
	if !wanted {
		return func() {}
	}
	const clearLine = "\x1b[K"
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				fmt.Fprint(a.stderr, clearLine, render.Count(run.Summary().Read, "record"), "\r")
			case <-done:
				fmt.Fprint(a.stderr, clearLine)
				return
			}
		}
	})
	return func() {
		close(done)
		showing.Wait()
	}
}

func (a *app) printPipelineSummary(s engine.Summary, dryRun bool) {
	var total int64
	for _, count := range s.Delivered {
		total += count
	}
	verb := "delivered"
	if dryRun {
		verb = "would send"
	}
	a.sayf("Read %s, and %s %s.", render.Count(s.Read, "record"), verb, render.Count(total, "message"))
	for _, topic := range slices.Sorted(maps.Keys(s.Delivered)) {
		a.sayf("%10d  %s", s.Delivered[topic], topic)
	}
	if s.DeadLetters > 0 {
		a.sayf("%s failed, the last in %s", render.Count(s.DeadLetters, "record"), render.Printable(s.LastFailure))
	}
	if s.Dropped > 0 {
		a.sayf("Dropped %s that came too fast. A larger queue rides out longer bursts.", render.Count(s.Dropped, "record"))
	}
}
