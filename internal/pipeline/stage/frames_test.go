package stage

import (
	"fmt"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// frame gives a rig one batch of keys and their samples, and returns the frames and failures.
func frame(r *rig, last bool, keysAndSamples ...string) (got []string) {
	r.batch.Reset()
	for i := 0; i < len(keysAndSamples); i += 2 {
		r.batch.AppendCopy(&record.Record{Key: []byte(keysAndSamples[i]), Value: []byte(keysAndSamples[i+1])})
	}
	r.batch.Last = last
	for _, out := range r.work() {
		if number, _ := out.Get("frame"); out.Err == nil {
			got = append(got, fmt.Sprintf("%s %s #%d", out.Key, out.Original, number.Int()))
		} else {
			got = append(got, fmt.Sprintf("%s %s: %v", out.Key, out.Original, out.Err))
		}
	}
	return got
}

func TestFramesSpanRecordsAndKeepSendersApart(t *testing.T) {
	r := newRig(t, "- signal: {samples: uint8, size: 8, hop: 4, skip: 1}")
	check.Same(t, "first batch", frame(r, false, "x", "-abcde", "y", "-01234567", "x", "", "x", "-fg"),
		[]string{"y 01234567 #0", "x : its 0 bytes are not 1 to skip and then whole samples of 1"})
	check.Same(t, "second batch", frame(r, false, "x", "-hijklmn"), []string{"x abcdefgh #0", "x efghijkl #1"})
	check.Same(t, "the end", frame(r, true), []string{"x mn: the input ended 6 samples into a frame of 8"})
}

func TestNothingIsHeldBackFromASourceThatCommits(t *testing.T) {
	r := newRig(t, "- signal: {samples: uint8, size: 8}", func(s *Setting) { s.Commits = true })
	check.Same(t, "frames", frame(r, false, "x", "abcdefghij"),
		[]string{"x abcdefgh #0", "x ij: a message of a topic must hold whole frames, and this one ended 2 samples into a frame of 8"})
}

func TestTheQuietestSenderMakesRoom(t *testing.T) {
	r := newRig(t, "- signal: {samples: uint8, size: 8}")
	for i := range maxStreams {
		check.Same(t, "frames", frame(r, false, fmt.Sprint(i), "ab"), nil)
	}
	check.Same(t, "frames", frame(r, false, "0", "c", "one more", "z"),
		[]string{"1 ab: there are more than 1024 senders, and this one fell silent 2 samples into a frame of 8"})
}

func TestSamplesThatAreNotNumbersFail(t *testing.T) {
	expect(t, "- signal: {samples: float32be, size: 8}", "\x7f\xc0\x00\x00"+string(make([]byte, 28)), "failed: a sample is NaN...",
		string(make([]byte, 32)), `{"frame":1,"mean":0,"rms":0,"peak":0,"crest":0,"kurtosis":0,"peak_frequency":0,"centroid":0,"spectrum":[0,0,0,0,0]}`)
}
