package signal

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// A label gets a signature for each rowsPerSignature rows, since one machine may have several ways of running.
	rowsPerSignature = 25
	maxSignatures    = 8
	clusterRounds    = 20

	minDeviation = 0.25 // about a decibel
	// Reach is this many times the distance of the farthest normal training row, and at least minReach.
	reachFactor = 1.5
	minReach    = 1
)

// Row is a frame and what is known to be true of it.
type Row struct {
	Line    int
	Label   string
	Samples []float64
}

// Train learns from rows of one length. Those whose label is normal, in any case, are normal, and all others are not.
func Train(rows []Row, normal string, window Window) (*Model, error) {
	m := &Model{Format: modelFormat, Size: len(rows[0].Samples), Window: window, Reach: minReach}
	var all [][]float64
	byLabel := map[string][][]float64{}
	err := m.eachSpectrum(rows, func(row Row, spectrum []float64) {
		label, bands := row.Label, appendBands(nil, spectrum)
		if strings.EqualFold(label, normal) {
			label = normal
		}
		all, byLabel[label] = append(all, bands), append(byLabel[label], bands)
	})
	if err != nil {
		return nil, err
	}
	labels := slices.Sorted(maps.Keys(byLabel))
	if byLabel[normal] == nil {
		return nil, fmt.Errorf("no row is labelled %q; say with --normal which label means normal, such as one of %.20q", normal, labels[:min(len(labels), 5)])
	}
	m.learnScale(all, labels, byLabel)
	for _, bands := range all {
		m.standardize(bands)
	}
	for _, label := range labels {
		centres := cluster(byLabel[label])
		for _, centre := range centres {
			m.Signatures = append(m.Signatures, Signature{Label: label, Normal: label == normal, Bands: centre})
		}
		if label == normal {
			_, farthest := farthestFrom(centres, byLabel[label])
			m.Reach = max(m.Reach, reachFactor*farthest)
		}
	}
	return m, nil
}

func (m *Model) eachSpectrum(rows []Row, use func(Row, []float64)) error {
	analyzer := NewAnalyzer(m.Size, m.Window)
	for _, row := range rows {
		if len(row.Samples) != m.Size {
			return fmt.Errorf("line %d has %d samples, and the model's frames have %d", row.Line, len(row.Samples), m.Size)
		}
		analysis, err := analyzer.Analyze(row.Samples)
		if err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
		use(row, analysis.Spectrum)
	}
	return nil
}

// learnScale measures each band's spread within the labels, so that one which differs between them counts for more.
func (m *Model) learnScale(all [][]float64, labels []string, byLabel map[string][][]float64) {
	m.Mean = centreOf(all)
	m.Deviation = make([]float64, len(m.Mean))
	for _, label := range labels {
		centre := centreOf(byLabel[label])
		for _, p := range byLabel[label] {
			for i := range p {
				m.Deviation[i] += (p[i] - centre[i]) * (p[i] - centre[i])
			}
		}
	}
	for i, squares := range m.Deviation {
		m.Deviation[i] = max(minDeviation, math.Sqrt(squares/float64(len(all))))
	}
}

// cluster is k-means, started from points far apart so that the same rows always give the same model.
func cluster(points [][]float64) [][]float64 {
	centres := [][]float64{centreOf(points)}
	for len(centres) < min(len(points)/rowsPerSignature, maxSignatures) {
		farthest, _ := farthestFrom(centres, points)
		centres = append(centres, farthest)
	}
	for range clusterRounds {
		members := make([][][]float64, len(centres))
		for _, p := range points {
			i, _ := nearest(centres, p)
			members[i] = append(members[i], p)
		}
		centres = centres[:0]
		for _, group := range members {
			if len(group) > 0 {
				centres = append(centres, centreOf(group))
			}
		}
	}
	return centres
}

func centreOf(points [][]float64) []float64 {
	centre := make([]float64, len(points[0]))
	for _, p := range points {
		for i := range centre {
			centre[i] += p[i] / float64(len(points))
		}
	}
	return centre
}

func nearest(centres [][]float64, p []float64) (index int, least float64) {
	least = math.Inf(1)
	for i, centre := range centres {
		if d := distance(p, centre); d < least {
			index, least = i, d
		}
	}
	return index, least
}

func farthestFrom(centres, points [][]float64) (point []float64, most float64) {
	for _, p := range points {
		if _, d := nearest(centres, p); d >= most {
			point, most = p, d
		}
	}
	return point, most
}

// Report is how a model did on rows whose labels are known.
type Report struct {
	Accuracy    float64 `json:"accuracy"` // the share rightly called normal or abnormal
	Rows        int     `json:"rows"`
	Correct     int     `json:"correct"`
	FalseAlarms int     `json:"false_alarms"` // normal, and called abnormal
	Missed      int     `json:"missed"`       // abnormal, and called normal
}

// Test classifies rows, and compares the verdicts with their labels.
func (m *Model) Test(rows []Row, normal string) (Report, error) {
	r := Report{Rows: len(rows)}
	err := m.eachSpectrum(rows, func(row Row, spectrum []float64) {
		switch isNormal := strings.EqualFold(row.Label, normal); {
		case m.Classify(spectrum).Normal() == isNormal:
			r.Correct++
		case isNormal:
			r.FalseAlarms++
		default:
			r.Missed++
		}
	})
	r.Accuracy = ratio(float64(r.Correct), float64(r.Rows))
	return r, err
}
