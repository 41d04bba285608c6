package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/pipeline"
	"github.com/penstock-io/penstock/internal/pipeline/source"
	"github.com/penstock-io/penstock/internal/render"
)

func (a *app) pipelineCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "pipeline",
		Short: "Transform, encrypt, classify and route data on its way into Kafka",
		Long: `Transform, encrypt, compress, classify and route data on its way into Penstock,
or into any Kafka cluster. A YAML file names a source, stages and topics:

  source:
    udp: 127.0.0.1:5140
  stages:
    - parse: syslog
    - filter: severity <= 4
  output:
    topic: warnings
    table: true`,
		Example: `  penstock pipeline check warnings.yaml
  penstock pipeline run warnings.yaml --input sample.log --dry-run
  penstock pipeline run warnings.yaml --brokers 127.0.0.1:9092`,
	}, a.pipelineRunCommand(), a.pipelineCheckCommand(), a.pipelineTrainCommand(), a.pipelineCompileCommand())
}

func (a *app) pipelineCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Find the mistakes in a pipeline's file",
		Long: `Find the mistakes in a pipeline's file, and name the line and key of each.

It reads the keys, models and kernels that the file names, and reaches no broker.`,
		Example: "  penstock pipeline check examples/pipelines/packets.yaml",
		Args:    argCount(1, 1),
	}
	inputs := inputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		p, err := a.loadPipeline(args[0], *inputs)
		if err != nil {
			return err
		}
		defer p.Close()
		if err := p.Obstacle(); err != nil {
			a.sayf("It cannot run here, and its kernel is not checked: %v.", err)
		}
		topics := p.Topics()
		written := strings.Join(topics[:len(topics)-1], ", ")
		if len(topics) > 8 {
			written = render.Count(len(topics)-1, "topic")
		}
		a.sayf("%s is valid. It writes %s, and dead letters to %s.", args[0], written, topics[len(topics)-1])
		return nil
	}
	return cmd
}

func inputFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("input", nil, "read this `FILE` instead of the pipeline's source; - is standard input; may be repeated")
}

func (a *app) loadPipeline(path string, inputs []string) (*pipeline.Pipeline, error) {
	in := pipeline.Input{Stdin: a.stdin}
	for _, pattern := range inputs {
		paths, err := source.Expand(pattern)
		if err != nil {
			return nil, err
		}
		in.Paths = append(in.Paths, paths...)
	}
	p, err := pipeline.Load(path, in)
	if err != nil {
		return nil, err
	}
	for _, note := range p.Notes() {
		a.sayf("%s", note)
	}
	return p, nil
}
