package signal

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/penstock-io/penstock/internal/pipeline/textfile"
)

const (
	modelFormat = 1
	maxBands    = 128
	// Faults vary more than health does, so one is named up to this many times the reach away.
	namingReach = 2

	// Unknown is the signature of a frame that is far from all that were learned.
	Unknown = "unknown"
)

// Model is what Train learns. A frame is described by the logarithm of its power
// in equal bands, each scaled by its mean and spread in the training frames.
type Model struct {
	Format     int         `json:"format"`
	Size       int         `json:"size"`
	Window     Window      `json:"window"`
	Mean       []float64   `json:"mean"`
	Deviation  []float64   `json:"deviation"`
	Signatures []Signature `json:"signatures"`
	// Reach is the distance from the normal signatures beyond which a frame is abnormal, whatever else it is near.
	Reach float64 `json:"reach"`
}

// Signature is the middle of some frames that have one label.
type Signature struct {
	Label  string    `json:"label"`
	Normal bool      `json:"normal"`
	Bands  []float64 `json:"bands"`
}

// Verdict is a model's opinion of a frame.
type Verdict struct {
	Score     float64 // from 0, on a normal signature, towards 1; abnormal above a half
	Signature string  // the label of the nearest, or Unknown
}

// Normal reports whether the frame is normal.
func (v Verdict) Normal() bool { return v.Score <= 0.5 }

// Label returns "normal" or "abnormal".
func (v Verdict) Label() string {
	if v.Normal() {
		return "normal"
	}
	return "abnormal"
}

// Classify judges the spectrum of a frame of the model's size and window.
func (m *Model) Classify(spectrum []float64) Verdict {
	var space [maxBands]float64
	bands := appendBands(space[:0], spectrum)
	m.standardize(bands)
	toNormal, toOther := math.Inf(1), namingReach*m.Reach
	normal, other := Unknown, Unknown
	for _, s := range m.Signatures {
		if d := distance(bands, s.Bands); s.Normal && d < toNormal {
			toNormal, normal = d, s.Label
		} else if !s.Normal && d < toOther {
			toOther, other = d, s.Label
		}
	}
	v := Verdict{Score: ratio(toNormal, toNormal+min(toOther, m.Reach)), Signature: Unknown}
	if v.Normal() {
		v.Signature = normal
	} else if toOther < toNormal {
		v.Signature = other
	}
	return v
}

func bandCount(size int) int { return min(size/2, maxBands) }

func appendBands(dst, spectrum []float64) []float64 {
	const floor = 1e-24 // keeps silence finite
	count := min(len(spectrum)-1, maxBands)
	for band := range count {
		power := floor
		for _, amplitude := range spectrum[band*len(spectrum)/count : (band+1)*len(spectrum)/count] {
			power += amplitude * amplitude
		}
		dst = append(dst, math.Log(power))
	}
	return dst
}

func (m *Model) standardize(bands []float64) {
	for i := range bands {
		bands[i] = (bands[i] - m.Mean[i]) / m.Deviation[i]
	}
}

func distance(a, b []float64) float64 {
	sum := 0.0
	for i := range a {
		sum += (a[i] - b[i]) * (a[i] - b[i])
	}
	return math.Sqrt(sum / float64(len(a)))
}

// Save writes the model as JSON. A pipeline that starts meanwhile finds the old file or the new one.
func (m *Model) Save(path string) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	partial := path + ".partial"
	if err = os.WriteFile(partial, append(data, '\n'), 0o644); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // it may not exist
		return fmt.Errorf("write the model to %s: %w", path, errors.Unwrap(err))
	}
	return nil
}

// LoadModel reads what Save wrote.
func LoadModel(path string) (*Model, error) {
	const advice = "make one with `penstock pipeline train`"
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}
	m := new(Model)
	err = json.Unmarshal(textfile.DecodeAll(data), m)
	if m.Format > modelFormat {
		return nil, fmt.Errorf("the model %s has format %d and this build reads up to %d; upgrade Penstock", path, m.Format, modelFormat)
	}
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a model: %w; %s", path, err, advice)
	}
	return m, nil
}

func (m *Model) validate() error {
	bands := bandCount(m.Size)
	switch {
	case m.Format < 1:
		return errors.New("it names no format")
	case m.Size < MinSize || m.Size > MaxSize || !slices.Contains(Windows, string(m.Window)):
		return errors.New("its size or window is not one that can be used")
	case len(m.Mean) != bands || len(m.Deviation) != bands || slices.ContainsFunc(m.Signatures, func(s Signature) bool { return len(s.Bands) != bands }):
		return fmt.Errorf("a list in it does not have %d bands", bands)
	case slices.Min(m.Deviation) <= 0 || m.Reach <= 0:
		return errors.New("its deviations and reach must be above zero")
	case !slices.ContainsFunc(m.Signatures, func(s Signature) bool { return s.Normal }):
		return errors.New("it has no normal signature")
	}
	return nil
}
