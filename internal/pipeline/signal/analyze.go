// Package signal takes frames of samples to their spectrum and features, and
// labels them by the nearest of the signatures that it has learned.
package signal

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/dsp/fourier"
)

// The bounds on the samples in a frame.
const (
	MinSize = 8
	MaxSize = 1 << 16

	maxSample = 1e30 // whose spectrum still fits a float32
)

// Window is the shape by which a frame is tapered.
type Window string

// Windows are the names of the windows. The first is the default.
var Windows = []string{"hann", "hamming", "blackman", "none"}

// cosineTerms define each window as a sum of cosines.
var cosineTerms = map[Window][3]float64{
	"hann": {0.5, 0.5}, "hamming": {0.54, 0.46}, "blackman": {0.42, 0.5, 0.08}, "none": {1},
}

// Analysis is what is measured of a frame. Frequencies are in cycles for each sample.
type Analysis struct {
	// Spectrum has an amplitude for each frequency k/size up to a half. A sine of amplitude 1 shows as 1.
	Spectrum []float64

	Mean, RMS, Peak float64
	Crest           float64 // Peak over RMS
	Kurtosis        float64 // 3 for Gaussian noise
	PeakFrequency   float64 // like Centroid, it leaves out frequency 0
	Centroid        float64
}

// Analyzer analyzes frames of one size, for one goroutine.
type Analyzer struct {
	taper, tapered []float64
	gain           float64
	fft            *fourier.FFT
	coefficients   []complex128
	spectrum       []float64
}

// NewAnalyzer returns an analyzer.
func NewAnalyzer(size int, window Window) *Analyzer {
	a := &Analyzer{
		taper: make([]float64, size), tapered: make([]float64, size), fft: fourier.NewFFT(size),
		coefficients: make([]complex128, size/2+1), spectrum: make([]float64, size/2+1),
	}
	terms := cosineTerms[window]
	for i := range a.taper {
		angle := 2 * math.Pi * float64(i) / float64(size)
		a.taper[i] = terms[0] - terms[1]*math.Cos(angle) + terms[2]*math.Cos(2*angle)
		a.gain += a.taper[i]
	}
	return a
}

var errSample = errors.New("a sample is NaN, or beyond 1e30; are the samples of the type and byte order that is set?")

// Analyze measures a frame. The spectrum is good until the next call.
func (a *Analyzer) Analyze(frame []float64) (Analysis, error) {
	result := Analysis{Spectrum: a.spectrum}
	if result.measureSamples(frame); math.IsNaN(result.Peak) || result.Peak > maxSample {
		return Analysis{}, errSample
	}
	for i, sample := range frame {
		a.tapered[i] = sample * a.taper[i]
	}
	for k, c := range a.fft.Coefficients(a.coefficients, a.tapered) {
		a.spectrum[k] = math.Sqrt(real(c)*real(c)+imag(c)*imag(c)) / a.gain
		if k > 0 && 2*k < len(frame) { // add its negative frequency
			a.spectrum[k] *= 2
		}
	}
	result.measureSpectrum(len(frame))
	return result, nil
}

func (a *Analysis) measureSamples(frame []float64) {
	n := float64(len(frame))
	var sum, squares, second, fourth float64
	for _, sample := range frame {
		sum, squares, a.Peak = sum+sample, squares+sample*sample, max(a.Peak, math.Abs(sample))
	}
	a.Mean, a.RMS = sum/n, math.Sqrt(squares/n)
	for _, sample := range frame {
		square := (sample - a.Mean) * (sample - a.Mean)
		second, fourth = second+square, fourth+square*square
	}
	a.Crest, a.Kurtosis = ratio(a.Peak, a.RMS), ratio(n*fourth, second*second)
}

func (a *Analysis) measureSpectrum(size int) {
	var highest, sum, moment float64
	for i, amplitude := range a.Spectrum[1:] {
		frequency := float64(i+1) / float64(size)
		if amplitude > highest {
			highest, a.PeakFrequency = amplitude, frequency
		}
		sum, moment = sum+amplitude, moment+amplitude*frequency
	}
	a.Centroid = ratio(moment, sum)
}

// ratio is 0 for silence.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
