package source

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/input"
	"github.com/penstock-io/penstock/internal/pipeline/packet/packettest"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// split returns a file's records, with ! before those that failed, and then its error.
func split(f Files, name, content string) (got []string) {
	f.MaxRecordBytes, f.Notef = 32, func(string, ...any) {}
	err := f.split(iotest.HalfReader(strings.NewReader(content)), name, false, func(r *record.Record) bool {
		if got = append(got, string(r.Value)); r.Err != nil {
			got[len(got)-1] = "!" + string(r.Value)
		}
		return true
	})
	if err != nil {
		got = append(got, err.Error())
	}
	return got
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	check.Must(w.Write([]byte(content)))
	check.Must(0, w.Close())
	return packed.String()
}

func TestFormats(t *testing.T) {
	auto, long, endless := Files{Format: Auto}, strings.Repeat("x", 32), strings.Repeat("x", 256<<10+5)
	for _, tc := range []struct {
		files         Files
		name, content string
		want          []string
	}{
		{auto, "a.log", "\ufeffone\r\n\n \t\n\xfftwo\nthree", []string{"one", "\xfftwo", "three"}},
		{auto, "utf-16.log", "\xff\xfea\x00\n\x00\xe5\x00", []string{"a", "å"}},
		{auto, "a.log.gz", gzipped("one\ntwo\n"), []string{"one", "two"}},
		{auto, "cut.gz", strings.TrimSuffix(gzipped("one\ntw"), "\x00"), []string{"one", "!tw", "unexpected EOF"}},
		{auto, "long.log", long + "\n" + long + long + "yz\nnext", []string{long, "!" + long + long + "yz", "next"}},
		{auto, "endless.log", endless + "\nnext", []string{"!" + endless[:256<<10], "!" + endless[256<<10:], "next"}},
		{auto, "array.jsonl", "[{\"a\":\n1},{\"a\":2}]", []string{`{"a":1}`, `{"a":2}`}},
		{auto, "a.CSV.gz", gzipped("a;b\n1;\"x\ny\"\n"), []string{`{"a":1,"b":"x\ny"}`}},
		{auto, "a.csv", "1,2\n3,4\n", []string{
			"line 1: the first row holds the number 1, so it may not be a header: say which with source.header yes or source.header no"}},
		{auto, "ragged.csv", "a,b\n1,2\n\"3,\"\n5,6\n7,8,9\n", []string{`{"a":"1","b":2}`, `!"3,"`, `{"a":"5","b":6}`, "!7,8,9"}},
		{auto, "lines.json", "{\"a\":1}\n{\"a\":\n{\"a\":3}\n", []string{`{"a":1}`, `{"a":`, `{"a":3}`}},
		{auto, "spaced", "\ufeff[ {\"a\":1}, {\"a\":2} ]", []string{`{"a":1}`, `{"a":2}`}},
		{Files{Format: Lines, Text: input.Options{SkipLines: 1}}, "a", "x\n", []string{"it is read as lines, to which the source's encoding, " +
			"skip_lines, delimiter, header and decimal do not apply; for CSV, use `parse: csv` without columns"}},
		{auto, "a.pcap", "text", []string{"it does not begin as a pcap or pcapng capture does"}},
		{Files{Format: Whole}, "a.gz", "\x1f\x8b\x08\n", []string{"\x1f\x8b\x08\n"}},
		{Files{Format: Whole}, "large", long + "x", []string{"it is larger than 32 bytes, and was not sent; raise max_record"}},
		{Files{Format: Fixed, RecordBytes: 3}, "a", "ab\ndefgh", []string{"ab\n", "def", "!gh", "it is truncated: it ends 2 bytes into a value of 3"}},
		{Files{Format: Samples, RecordBytes: 2}, "a", "aabbcc", []string{"aabbcc"}},
	} {
		check.Same(t, tc.name, split(tc.files, tc.name, tc.content), tc.want)
	}
}

func TestACutCaptureGivesItsWholePacketsAndNamesTheCut(t *testing.T) {
	var frames [][]byte
	var all []string
	for i := range 3 {
		frames = append(frames, packettest.UDP("192.0.2.1:1", "192.0.2.2:2", make([]byte, 21+i)))
		all = append(all, string(frames[i]))
	}
	for _, capture := range []func(...[]byte) []byte{packettest.Pcap, packettest.Pcapng} {
		file := string(capture(frames...))
		check.Same(t, "whole", split(Files{Format: Auto}, "-", gzipped(file)), all)
		for whole := range frames {
			for cut := len(capture(frames[:whole]...)) + 1; cut < len(capture(frames[:whole+1]...)); cut++ {
				got := split(Files{Format: Auto}, "-", file[:cut])
				check.Same(t, "packets", got[:len(got)-1], all[:whole])
				if want := fmt.Sprintf("the capture is truncated: it is cut off at byte %d, after %d whole packet", cut, whole); !strings.HasPrefix(got[whole], want) {
					t.Fatalf("got %q, want %q", got[whole], want)
				}
			}
		}
		check.Same(t, "in the header", split(Files{Format: Auto}, "-", file[:10]), []string{"the capture is truncated: it is cut off at byte 10, inside its header"})
	}
}

func TestADamagedCaptureNeverPanics(t *testing.T) {
	frame := packettest.UDP("192.0.2.1:1", "192.0.2.2:2", nil)
	for _, file := range [][]byte{packettest.Pcap(frame, frame), packettest.Pcapng(frame, frame)} {
		noticed := 0
		for i := range file {
			for _, c := range []byte{0, 1, 2, 9, 0x40, 0xff} {
				damaged := bytes.Clone(file)
				damaged[i] = c
				if err := readCapture(bufio.NewReader(bytes.NewReader(damaged)), func(*record.Record) bool { return true }); err != nil {
					noticed++
				}
			}
		}
		if noticed < 50 {
			t.Fatalf("only %d changes were noticed", noticed)
		}
	}
}
