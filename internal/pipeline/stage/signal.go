package stage

import (
	"math"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/parse"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/signal"
	"github.com/penstock-io/penstock/internal/pipeline/source"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

// maxOverlap bounds how many frames a sample is in, and so how much a batch can grow.
const maxOverlap = 16

// A spectrometer is a signal stage's settings.
type spectrometer struct {
	sample      parse.Type
	size        int
	window      signal.Window
	model       *signal.Model // nil if frames are not labelled
	rate, scale float64
}

// signal adds two stages: framing, which must see records in order, and analysis, which need not.
func (p *Plan) signal(v spec.Value) {
	s := v.Section()
	m := &spectrometer{
		sample: sampleType(s.Require("samples", "their type, such as int16le or float32le")),
		rate:   s.Get("rate").Float(1, 1e-9, 1e12), scale: s.Get("scale").Float(1, -1e12, 1e12),
	}
	m.readFrameSettings(s)
	f := framing{
		sampleBytes: m.sample.Bytes, frameBytes: m.size * m.sample.Bytes,
		hopBytes:  s.Get("hop").Int(m.size, max(1, m.size/maxOverlap), m.size) * m.sample.Bytes,
		skipBytes: s.Get("skip").Int(0, 0, 1<<16), carries: !p.Commits,
	}
	if f.skipBytes == 0 {
		p.cutFiles(source.Samples, m.sample.Bytes)
	} else {
		p.cutFiles(source.Whole, 0)
	}
	p.Stages = append(p.Stages, engine.Stage{Name: p.name + "-frames", Ordered: true, NewWork: f.newWork})
	p.add(m.newAction)
}

func sampleType(v spec.Value) parse.Type {
	t, err := parse.ParseType(v.Text(""))
	if err != nil || !t.IsNumber() {
		v.Failf("%q is not a type of number, such as uint8, int16le, int24be or float32le", v.Text(""))
	}
	return t
}

func (m *spectrometer) readFrameSettings(s *spec.Section) {
	path, size, window := s.Get("model"), s.Get("size"), s.Get("window")
	m.size, m.window = size.Int(512, signal.MinSize, signal.MaxSize), signal.Window(window.Choice(signal.Windows...))
	if !path.Present() {
		return
	}
	model, err := signal.LoadModel(path.Path())
	if !path.Check(err) {
		return
	}
	if size.Present() && m.size != model.Size {
		size.Failf("the model was trained on frames of %d samples; leave this out", model.Size)
	}
	if window.Present() && m.window != model.Window {
		window.Failf("the model was trained with the window %s; leave this out", model.Window)
	}
	m.model, m.size, m.window = model, model.Size, model.Window
}

func (m *spectrometer) newAction() action {
	analyzer, frame := signal.NewAnalyzer(m.size, m.window), make([]float64, m.size)
	return func(b *record.Batch, r *record.Record) error {
		for i := range frame {
			frame[i] = m.scale * m.sample.Number(r.Value[i*m.sample.Bytes:])
		}
		a, err := analyzer.Analyze(frame)
		if err != nil {
			return err
		}
		if m.model != nil {
			verdict := m.model.Classify(a.Spectrum)
			r.Add("label", b.String(verdict.Label()))
			r.Add("score", record.Float(math.Round(verdict.Score*1e6)/1e6))
			r.Add("signature", b.String(verdict.Signature))
		}
		r.Add("mean", record.Float(a.Mean))
		r.Add("rms", record.Float(a.RMS))
		r.Add("peak", record.Float(a.Peak))
		r.Add("crest", record.Float(a.Crest))
		r.Add("kurtosis", record.Float(a.Kurtosis))
		r.Add("peak_frequency", record.Float(a.PeakFrequency*m.rate))
		r.Add("centroid", record.Float(a.Centroid*m.rate))
		r.Add("spectrum", listOf(b, a.Spectrum))
		return nil
	}
}

func listOf(b *record.Batch, numbers []float64) record.Value {
	list := append(b.Spare(16*len(numbers)), '[')
	for _, n := range numbers {
		list = append(record.AppendFloat(list, float64(float32(n)), 32), ',')
	}
	list[len(list)-1] = ']'
	return record.JSON(b.Keep(list))
}
