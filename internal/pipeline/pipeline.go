// Package pipeline runs what a YAML file describes: a source, stages, and the
// topics that they lead to. It is a plain Kafka client, and works with any broker.
//
// Each record that is read is delivered, filtered out, or sent to the dead-letter
// topic with the reason, and records leave in the order in which they came. What a
// source that cannot wait had to drop is counted.
package pipeline

import (
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/pipeline/crypt"
	"github.com/penstock-io/penstock/internal/pipeline/sink"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
	"github.com/penstock-io/penstock/internal/pipeline/stage"
)

// Pipeline is a file that has been checked, with its keys, models and kernels loaded. It runs once.
type Pipeline struct {
	Name string

	source     sourceSpec
	plan       *stage.Plan
	output     outputSpec
	queueBytes int
}

type outputSpec struct {
	topic, deadLetter string
	table             bool
	partitions        int32
	compression       string
	linger            time.Duration
}

// Input replaces a pipeline's source with files.
type Input struct {
	Paths []string // in which "-" is Stdin; none leaves the source as it is
	Stdin io.Reader
}

var notInNames = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)

// Load reads a pipeline's file. Its error has a line for each mistake.
func Load(path string, in Input) (*Pipeline, error) {
	file, top, err := spec.Read(path)
	if err != nil {
		return nil, err
	}
	fileName := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	p := &Pipeline{Name: top.Get("name").Topic(notInNames.ReplaceAllString(fileName, "-"))}
	p.source = readSource(top.Get("source"), p.Name, in)
	p.plan = stage.Build(top.Get("stages"), stage.Setting{
		Keys:       readKeys(top.Get("keys")),
		Workers:    top.Get("workers").Int(runtime.GOMAXPROCS(0), 1, 1024),
		ReadsFiles: p.Finite(),
		Commits:    p.source.kind == "topic",
	})
	p.readOutput(top.Get("output").Section())
	p.queueBytes = top.Get("queue").Size(64<<20, 64<<10, 64<<30)
	if p.source.kind == "topic" && slices.Contains(p.Topics(), p.source.topic.Topic) {
		p.source.value.Failf("the pipeline also writes this topic, and would read its own output for ever")
	}
	if err := file.Err(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func readKeys(v spec.Value) (keys []crypt.Key) {
	for id, file := range v.Section().All() {
		key, err := crypt.ReadKey(id, file.Path())
		file.Check(err)
		key.ID = id // even if it failed, so that the stages that name it are not blamed too
		keys = append(keys, key)
	}
	return keys
}

func (p *Pipeline) readOutput(s *spec.Section) {
	if !p.plan.RoutesAll {
		s.Require("topic", "the topic for records that no stage routes")
	}
	p.output = outputSpec{
		topic:       s.Get("topic").Topic(""),
		deadLetter:  s.Get("dead_letter").Topic(p.Name + ".dead"),
		table:       s.Get("table").Bool(),
		partitions:  int32(s.Get("partitions").Int(-1, 1, 1<<20)),
		compression: s.Get("compression").Choice(sink.Compressions...),
		linger:      s.Get("linger").Duration(0, 0, time.Second),
	}
	if dead := p.output.deadLetter; dead == p.output.topic || slices.Contains(p.plan.Topics, dead) {
		s.Get("dead_letter").Failf("%s also takes records that have not failed; dead letters need a topic of their own", dead)
	}
}

// Topics returns those that the pipeline writes. The last is for dead letters.
func (p *Pipeline) Topics() []string {
	topics := slices.Clone(p.plan.Topics)
	if !p.plan.RoutesAll && !slices.Contains(topics, p.output.topic) {
		topics = append(topics, p.output.topic)
	}
	return append(topics, p.output.deadLetter)
}

// Notes returns sentences about what a person may not expect of the pipeline.
func (p *Pipeline) Notes() []string { return p.plan.Notes }

// Obstacle returns why this machine cannot run the pipeline, or nil.
func (p *Pipeline) Obstacle() error { return p.plan.Obstacle }

// Finite reports whether the source is one that ends by itself.
func (p *Pipeline) Finite() bool { return p.source.kind == "file" }

// Close releases what the stages hold.
func (p *Pipeline) Close() { p.plan.Close() }
