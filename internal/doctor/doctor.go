// Package doctor says whether a platform is fit for a broker, and whether a running cluster is well.
package doctor

import (
	"fmt"
	"slices"
	"time"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "pass"
	Warn Verdict = "warn"
	Fail Verdict = "fail"
)

// Finding is the outcome of one check.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Check   string  `json:"check"`
	Found   string  `json:"found"`
	// Advice is what to do, unless it passed.
	Advice string `json:"advice,omitempty"`
}

// Report takes each finding as it is made.
type Report func(Finding)

// judge reports a finding, with its advice unless it is a pass.
func (r Report) judge(verdict Verdict, check, advice, format string, args ...any) {
	if verdict == Pass {
		advice = ""
	}
	r(Finding{verdict, check, fmt.Sprintf(format, args...), advice})
}

// fails reports an error, if there is one.
func (r Report) fails(check string, err error, advice string) bool {
	if err != nil {
		r.judge(Fail, check, advice, "%v", err)
	}
	return err != nil
}

func verdictOf(warns, fails bool) Verdict {
	switch {
	case fails:
		return Fail
	case warns:
		return Warn
	default:
		return Pass
	}
}

// timings returns the median and the longest time that an operation takes, of some tries.
func timings(operation func(try int) error) (median, longest time.Duration, _ error) {
	const tries = 25
	took := make([]time.Duration, tries)
	for i := range took {
		began := time.Now()
		if err := operation(i); err != nil {
			return 0, 0, err
		}
		took[i] = time.Since(began).Round(10 * time.Microsecond)
	}
	slices.Sort(took)
	return took[tries/2], took[tries-1], nil
}

// skew judges how far a clock is from another, which was read between two moments.
func (r Report) skew(whose string, theirs, before, after time.Time) {
	apart := max(before.Sub(theirs), theirs.Sub(after), 0).Round(time.Millisecond)
	r.judge(verdictOf(apart > time.Second, apart > time.Minute), "clock", "run NTP on both; retention, jobs' windows and logins' expiry go by the clock",
		"%s is %s from this machine's", whose, apart)
}
