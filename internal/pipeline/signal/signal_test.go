package signal

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

// tones returns noisy sines, each of which makes a number of cycles in the frame.
func tones(random *rand.Rand, size int, noise float64, cycles ...float64) []float64 {
	frame := make([]float64, size)
	for _, n := range cycles {
		phase := random.Float64()
		for i := range frame {
			frame[i] += math.Sin(2 * math.Pi * (phase + n*float64(i)/float64(size)))
		}
	}
	for i := range frame {
		frame[i] += noise * random.NormFloat64()
	}
	return frame
}

func TestTheFFTAgreesWithADirectDFT(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	windows := map[Window]func(float64) float64{
		"none": func(float64) float64 { return 1 },
		"hann": func(x float64) float64 { return math.Pow(math.Sin(math.Pi*x), 2) },
	}
	for _, size := range []int{8, 97, 100, 512} {
		for name, window := range windows {
			frame := tones(random, size, 1, 2.3)
			for k, got := range check.Must(NewAnalyzer(size, name).Analyze(frame)).Spectrum {
				var sum complex128
				gain := 0.0
				for n, sample := range frame {
					w := window(float64(n) / float64(size))
					sum, gain = sum+cmplx.Rect(sample*w, -2*math.Pi*float64(k*n)/float64(size)), gain+w
				}
				want := cmplx.Abs(sum) / gain
				if k != 0 && 2*k != size {
					want *= 2
				}
				if math.Abs(got-want) > 1e-11 {
					t.Fatalf("size %d, %s, bin %d: got %v, want %v", size, name, k, got, want)
				}
			}
		}
	}
}

func TestASinesFeatures(t *testing.T) {
	for _, window := range Windows {
		a := check.Must(NewAnalyzer(1000, Window(window)).Analyze(tones(rand.New(rand.NewPCG(1, 2)), 1000, 0, 7)))
		for name, pair := range map[string][2]float64{
			"amplitude": {a.Spectrum[7], 1}, "mean": {a.Mean, 0}, "rms": {a.RMS, math.Sqrt(0.5)}, "peak": {a.Peak, 1}, "crest": {a.Crest, math.Sqrt2},
			"kurtosis": {a.Kurtosis, 1.5}, "peak frequency": {a.PeakFrequency, 0.007}, "centroid": {a.Centroid, 0.007},
		} {
			if math.Abs(pair[0]-pair[1]) > 1e-4 {
				t.Errorf("%s, %s: got %v, want %v", window, name, pair[0], pair[1])
			}
		}
	}
}

func machine(random *rand.Rand, count int) (rows []Row) {
	kinds := []struct {
		label  string
		cycles []float64
	}{{"normal", []float64{10}}, {"Normal", []float64{40}}, {"bearing", []float64{10, 90}}, {"gear", []float64{25, 40}}}
	for i := range count {
		kind := kinds[i%len(kinds)]
		rows = append(rows, Row{Line: i + 1, Label: kind.label, Samples: tones(random, 256, 0.05, kind.cycles...)})
	}
	return rows
}

func TestAModelKnowsItsSignaturesAndDistrustsOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := filepath.Join(t.TempDir(), "model")
	check.OK(t, check.Must(Train(machine(random, 200), "normal", "hann")).Save(path))
	m := check.Must(LoadModel(path))

	unseen := machine(random, 100)
	check.Equal(t, "report", check.Must(m.Test(unseen, "normal")), Report{Accuracy: 1, Rows: 100, Correct: 100})
	unseen[0].Label, unseen[2].Label, unseen[3].Label = "gear", "normal", "normal"
	check.Equal(t, "with three labels wrong", check.Must(m.Test(unseen, "normal")), Report{Accuracy: 0.97, Rows: 100, Correct: 97, FalseAlarms: 2, Missed: 1})

	for want, frame := range map[string][]float64{"normal normal": unseen[1].Samples, "abnormal bearing": unseen[2].Samples, "abnormal unknown": make([]float64, 256)} {
		v := m.Classify(check.Must(NewAnalyzer(m.Size, m.Window).Analyze(frame)).Spectrum)
		check.Equal(t, "verdict", v.Label()+" "+v.Signature, want)
	}

	saved := string(check.Must(os.ReadFile(path)))
	for damaged, want := range map[string]string{
		saved[:100]: "is not a model", "{}": "names no format",
		strings.Replace(saved, `"format":1`, `"format":2`, 1):        "upgrade Penstock",
		strings.Replace(saved, `"size":256`, `"size":64`, 1):         "does not have 32 bands",
		strings.ReplaceAll(saved, `"normal":true`, `"normal":false`): "no normal signature",
	} {
		check.OK(t, os.WriteFile(path, []byte(damaged), 0o600))
		if _, err := LoadModel(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRowsAreReadAsPeopleSaveThem(t *testing.T) {
	const samples = "1.5,2,3,4,5,6,7,-8e0"
	for _, text := range []string{
		"ok," + samples,
		"\ufeffRig 4\r\n\r\nlabel,0,1,2,3,4,5,6,7\r\n\"ok\", " + samples + ",\r\n,,,\r\n",
		"a,b,c,d,e,f,g,h,state\n" + samples + ",ok\n",
		"ok;1,5;2;3;4;5;6;7;-8\n",
		"ok\t" + strings.ReplaceAll(samples, ",", "\t") + "\r",
	} {
		rows := check.Must(readRows(strings.NewReader(text)))
		check.Same(t, text, rows, []Row{{Line: rows[0].Line, Label: "ok", Samples: []float64{1.5, 2, 3, 4, 5, 6, 7, -8}}})
	}
	for text, want := range map[string]string{
		"":                                "it has no rows",
		"ok,1,2,3":                        "line 1: it has 3 samples, and a frame has 8 to",
		"ok," + samples + "\nok,1,2":      "line 2: it has 2 samples, and line 1 has 8",
		"ok,1,2,,4,5,6,7,8":               `line 1: column 4 holds ""`,
		"\nok,1,NaN,3,4,5,6,7,8":          `line 2: column 3 holds "NaN"`,
		"ok," + samples + "\n," + samples: "line 2: its label is empty",
	} {
		if _, err := readRows(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
