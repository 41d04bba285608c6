package stage

import (
	"errors"
	"fmt"
	"os"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/opencl"
	"github.com/penstock-io/penstock/internal/pipeline/parse"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
	"github.com/penstock-io/penstock/internal/pipeline/textfile"
)

// maxLaunchBytes of a batch go to the device at once.
const maxLaunchBytes = 64 << 20

// A kernelUse is what an opencl stage gives its kernel, and does with the results.
type kernelUse struct {
	target
	growth, extraBytes int
	into               string
	result             string     // bytes, text, or the name of number
	number             parse.Type // if it is one
}

func (p *Plan) opencl(v spec.Value) {
	s := sectionOf(v, "source")
	config, file := kernelConfig(s)
	kernel := s.Get("kernel").Text("process")
	use := kernelUseOf(s)
	if config.Code == nil {
		return
	}
	program, err := opencl.Build(config)
	if errors.Is(err, opencl.ErrUnavailable) {
		p.Obstacle = fmt.Errorf("stage %s: %w", p.name, err)
		return
	} else if !file.Check(err) {
		return
	}
	p.closers = append(p.closers, program.Close)
	p.Notes = append(p.Notes, fmt.Sprintf("Stage %s runs on %s.", p.name, program.DeviceName))
	runners := make(chan *opencl.Runner, p.Workers)
	for range p.Workers {
		runner, err := program.NewRunner(kernel)
		if !s.Get("kernel").Check(err) {
			return
		}
		runners <- runner
	}
	p.Stages = append(p.Stages, engine.Stage{Name: p.name, NewWork: func() engine.Work {
		return (&launcher{kernelUse: use, runner: <-runners}).work
	}})
}

// kernelConfig also returns the key that names the kernel's file.
func kernelConfig(s *spec.Section) (c opencl.Config, file spec.Value) {
	file, binary := s.Get("source"), s.Get("binary")
	c = opencl.Config{Binary: binary.Present(), Options: s.Get("options").Text(""), Device: s.Get("device").Text("")}
	if c.Binary == file.Present() {
		file.Failf("give either source, a file of OpenCL C, or binary, a file compiled for the device")
		return c, file
	}
	if c.Binary {
		file = binary
	}
	code, err := os.ReadFile(file.Path())
	if c.Code = code; file.Check(err) && !c.Binary {
		c.Code = textfile.DecodeAll(code)
	}
	return c, file
}

func kernelUseOf(s *spec.Section) kernelUse {
	use := kernelUse{
		target: targetOf(s), growth: s.Get("growth").Int(1, 0, 16), extraBytes: s.Get("extra").Size(64, 0, 64<<10),
		result: s.Get("result").Text("bytes"),
	}
	use.into = s.Get("into").Text(use.field)
	if use.result != "bytes" && use.result != "text" {
		if use.number = sampleType(s.Get("result")); use.into == "" {
			s.Get("result").Failf("a number needs a field to go into; set into")
		}
	}
	return use
}

// A launcher is one worker's use of a kernel.
type launcher struct {
	kernelUse
	runner  *opencl.Runner
	records []*record.Record // those that the runner has
}

func (l *launcher) work(b *record.Batch) {
	for i := range b.Records {
		r := &b.Records[i]
		if !r.Live() {
			continue
		}
		data, ok, err := l.get(b, r)
		if r.Err = err; !ok {
			continue
		}
		l.records = append(l.records, r)
		if l.runner.Add(data, l.growth*len(data)+l.extraBytes); l.runner.Bytes() >= maxLaunchBytes {
			l.launch(b)
		}
	}
	if len(l.records) > 0 {
		l.launch(b)
	}
}

func (l *launcher) launch(b *record.Batch) {
	err := l.runner.Run()
	for i, r := range l.records {
		if r.Err = err; err == nil {
			r.Err = l.collect(b, r, i)
		}
	}
	l.records = l.records[:0]
	l.runner.Reset()
}

func (l *launcher) collect(b *record.Batch, r *record.Record, i int) error {
	data, kept, err := l.runner.Result(i)
	switch {
	case err != nil:
	case !kept:
		r.Dropped = true
	case l.into == "":
		r.Replace(b.Keep(append(b.Spare(len(data)), data...)))
	case l.result == "bytes":
		r.Set(l.into, record.Bytes(b.Copy(data)))
	case l.result == "text":
		r.Set(l.into, record.TextOrBytes(b.Copy(data)))
	case len(data) != l.number.Bytes:
		err = fmt.Errorf("the kernel's result has %d bytes, and a %s has %d", len(data), l.result, l.number.Bytes)
	default:
		var number record.Value
		number, err = l.number.Value(b, data)
		r.Set(l.into, number)
	}
	return err
}
