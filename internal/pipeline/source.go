package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/penstock-io/penstock/internal/input"
	"github.com/penstock-io/penstock/internal/pipeline/pcapfilter"
	"github.com/penstock-io/penstock/internal/pipeline/source"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
	"github.com/penstock-io/penstock/internal/pipeline/stage"
)

var sourceKinds = []string{"file", "interface", "udp", "tcp", "topic"}

// sourceSpec is a source that has been checked, and is not open yet.
type sourceSpec struct {
	kind  string
	value spec.Value // of the key that gave the kind

	files        source.Files
	address      string // or an interface's name
	filter       pcapfilter.Filter
	promiscuous  bool
	maxLineBytes int
	topic        source.TopicConfig
}

func readSource(v spec.Value, pipeline string, in Input) sourceSpec {
	s := v.Section()
	c := sourceSpec{files: source.Files{MaxRecordBytes: source.DefaultMaxRecordBytes}}
	for _, kind := range sourceKinds {
		if value := s.Get(kind); value.Present() && c.kind != "" {
			value.Failf("a pipeline has one source, and this one already has %s", c.kind)
		} else if value.Present() {
			c.kind, c.value = kind, value
		}
	}
	switch c.kind {
	case "file":
		c.readFileSettings(s)
		if in.Paths == nil {
			c.readPaths()
		}
	case "interface":
		filter, err := pcapfilter.Parse(s.Get("filter").Text(""))
		s.Get("filter").Check(err)
		c.address, c.filter, c.promiscuous = c.value.Text(""), filter, s.Get("promiscuous").Bool()
	case "udp":
		c.address = c.value.Address()
	case "tcp":
		c.address, c.maxLineBytes = c.value.Address(), s.Get("max_record").Size(1<<20, 16, 256<<20)
	case "topic":
		c.topic = source.TopicConfig{
			Topic: c.value.Topic(""), Group: s.Get("group").Text("penstock-pipeline-" + pipeline),
			FromEnd: s.Get("from").Choice("start", "end") == "end",
		}
	default:
		if v.Present() || in.Paths == nil {
			v.Failf("give one of %s, as in `source: {file: events.log}`", strings.Join(sourceKinds, ", "))
		}
	}
	if c.files.Stdin = in.Stdin; in.Paths != nil {
		c.kind, c.files.Paths = "file", in.Paths
	}
	return c
}

func (c *sourceSpec) readFileSettings(s *spec.Section) {
	f := &c.files
	f.Format = source.Format(s.Get("format").Choice("auto", "lines", "capture", "json", "csv", "whole"))
	if f.Format == source.Auto {
		f.Format = "" // the first stage has a say
	}
	f.MaxRecordBytes = s.Get("max_record").Size(source.DefaultMaxRecordBytes, 16, 128<<20)
	f.Text = input.Options{
		Encoding:  s.Get("encoding").Text(""),
		SkipLines: s.Get("skip_lines").Int(0, 0, 1<<20),
		Delimiter: stage.Delimiter(s.Get("delimiter"), 0),
		Header:    input.Header(s.Get("header").Choice("auto", "yes", "no")),
		Decimal:   input.Decimal(s.Get("decimal").Choice("auto", "point", "comma")),
	}
}

func (c *sourceSpec) readPaths() {
	for _, item := range c.value.List() {
		paths, err := source.Expand(item.Path())
		item.Check(err)
		c.files.Paths = append(c.files.Paths, paths...)
	}
	if len(c.value.List()) == 0 {
		c.value.Failf("the list is empty")
	}
}

func (p *Pipeline) openSource(ctx context.Context, o Options) (source.Source, error) {
	switch c := &p.source; c.kind {
	case "interface":
		return source.OpenInterface(c.address, c.filter, c.promiscuous)
	case "udp":
		return opened(source.ListenUDP(c.address))
	case "tcp":
		return opened(source.ListenTCP(c.address, c.maxLineBytes, o.Notef))
	case "topic":
		c.topic.Client, c.topic.Peek, c.topic.Notef = o.client(), o.DryRun != nil, o.Notef
		return opened(source.OpenTopic(ctx, c.topic))
	default:
		c.files.Format = cmp.Or(c.files.Format, p.plan.FileFormat, source.Auto)
		c.files.RecordBytes, c.files.Notef = p.plan.FileRecordBytes, o.Notef
		return &c.files, nil
	}
}

func opened[S source.Source](s S, err error) (source.Source, error) {
	if err != nil {
		return nil, fmt.Errorf("open the source: %w", err)
	}
	return s, nil
}
