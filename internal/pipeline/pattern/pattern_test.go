package pattern

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/penstock-io/penstock/internal/check"
)

func matcherFor(texts ...string) *Matcher {
	var patterns []*Pattern
	for _, text := range texts {
		patterns = append(patterns, check.Must(Compile(text, time.Minute)))
	}
	return NewSet(patterns).NewMatcher()
}

func matching(m *Matcher, data string) map[int]bool {
	found := map[int]bool{}
	m.Scan([]byte(data))
	for i := range m.Candidates {
		found[i] = check.Must(m.Matches(i))
	}
	return found
}

func TestPatternsMeanWhatTheyDoInPCRE(t *testing.T) {
	for _, tc := range []struct {
		pattern, matches, misses string
		backtracks               bool
	}{
		{`imageDate`, `{"imageDate":1}`, `imagedate`, false},
		{`a\s[\S]\S`, "a\v\xffb", "a\v\vb", false},
		{`(?i)abc`, "..aBC", "ab.c", false},
		{`^\x16\x03[\x00-\x03]`, "\x16\x03\x01", "\x00\x16\x03\x01", false},
		{`\xff\xd8\xff.{2}JFIF`, "\xff\xd8\xff\xe0\x80JFIF", "ÿØÿ..JFIF", false},
		{`blåbær`, "et blåbær", "bl\xe5b\xe6r", false},
		{`\bcat\b`, "a cat.", "concat", false},
		{`(?m)^two$`, "one\ntwo\nthree", "one two", false},
		{`a\h[\h,]b\Rc`, "a\t b\r\nc", "ahhb\nc", false},
		{`\Q(a\h)\E`, `(a\h)`, "a ", false},
		{`key=\Kvalue`, "key=value", "key=Kvalue", false},
		{`password=(?!\*+$)\S+`, "password=x", "password=***", true},
		{`(?<=USD)\d{3}`, "USD100", "EUR100", true},
		{`(?=.*[(])(?=(a|b)).*z`, "a(z", "az", true},
		{`\b(\w+) \1\b`, "the the", "the then", true},
		{`(?P<q>['"]).*(?P=q)`, `"a"`, `"a'`, true},
		{`(?<q>ab)-\k<q>`, "ab-ab", "ab-ba", true},
		{`a++a|xyz`, "xyz", "aaa", true},
		{`(?>ab|a)bc`, "abbc", "abc", true},
		{`(?x) ab \s c  # a comment (`, "ab c", "abc", true},
		{`(<)?tag(?(1)>)$`, "<tag>", "tag>", true},
		{`\xfe(?!\xff)`, "\xfe\xfe", "\xfe\xff", true},
	} {
		t.Run(tc.pattern, func(t *testing.T) {
			m := matcherFor(tc.pattern)
			check.Equal(t, "backtracks", m.set.patterns[0].Backtracks(), tc.backtracks)
			check.Equal(t, tc.matches, matching(m, tc.matches)[0], true)
			check.Equal(t, tc.misses, matching(m, tc.misses)[0], false)
		})
	}
}

func TestWhatWouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``: "empty", `a(b`: "not a valid pattern", `[a`: "not a valid pattern", `a\`: "not a valid pattern",
		`\p{Greek}`: "patterns match bytes", `\x{4e2d}`: "patterns match bytes", `(a)\g1`: `\g is not supported`,
	} {
		if _, err := Compile(text, time.Second); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func drawPattern(t *rapid.T, atoms, groups []string, depth int) string {
	var text strings.Builder
	for range rapid.IntRange(1, 4).Draw(t, "parts") {
		if depth > 0 && rapid.IntRange(0, 3).Draw(t, "group") == 0 {
			text.WriteString(rapid.SampledFrom(groups).Draw(t, "kind") + drawPattern(t, atoms, groups, depth-1))
			if rapid.Bool().Draw(t, "alternative") {
				text.WriteString("|" + drawPattern(t, atoms, groups, depth-1))
			}
			text.WriteString(")")
		} else {
			text.WriteString(rapid.SampledFrom(atoms).Draw(t, "atom"))
		}
		text.WriteString(rapid.SampledFrom([]string{"", "", "", "", "?", "*", "+", "{2}", "{1,3}"}).Draw(t, "repeat"))
	}
	return text.String()
}

var (
	atoms = []string{"a", "b", "abc", "cab", "bcab", "A", "1", " ", ".", "[ab]", "[^a]", `\d`, `\w`, `\s`, `(?:\b)`, `(?:\B)`, "(?:^)", "(?:$)"}
	texts = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "abc", "cab", "ABC", "1", " ", "\n", "......"}), 0, 40),
		func(parts []string) string { return strings.Join(parts, "") })
)

func TestSetsAgreeWithGosRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := make([]string, rapid.IntRange(1, 24).Draw(t, "count"))
		var oracles []*regexp.Regexp
		for i := range patterns {
			patterns[i] = drawPattern(t, atoms, []string{"(", "(?i:", "(?m:", "(?s:"}, 2)
			oracles = append(oracles, regexp.MustCompile(patterns[i]))
		}
		m := matcherFor(patterns...)
		for _, data := range rapid.SliceOfN(texts, 20, 20).Draw(t, "data") {
			found := matching(m, data)
			for i, oracle := range oracles {
				if want := oracle.MatchString(data); found[i] != want {
					t.Fatalf("%q on %q: got %v", patterns[i], data, found[i])
				}
			}
		}
	})
}

func TestThePrefilterHidesNothingFromTheBacktracker(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "(ab?)" + drawPattern(t, append([]string{`(?:\1)`}, atoms...), []string{"(", "(?=", "(?!", "(?<=", "(?<!", "(?>"}, 1) + `(?!x)`
		m := matcherFor(text)
		for _, data := range rapid.SliceOfN(texts, 20, 20).Draw(t, "data") {
			if want := check.Must(m.set.patterns[0].backtrack([]rune(data))); matching(m, data)[0] != want {
				t.Fatalf("%q on %q: want %v", text, data, want)
			}
		}
	})
}

func TestLiteralsAreFoundAtEveryPosition(t *testing.T) {
	m := matcherFor("xyz", "needle")
	for i, literal := range []string{"xyz", "needle"} {
		for before := range 30 {
			for after := range 14 {
				data := strings.Repeat("-", before) + literal + strings.Repeat("\xf3", after)
				check.Same(t, data, matching(m, data), map[int]bool{i: true})
			}
		}
	}
}

func TestAnAutomatonStaysWithinItsBudget(t *testing.T) {
	const budgetBytes = 16 << 10
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, 4000)
	for i := range data {
		data[i] = "ab"[random.IntN(2)]
	}
	m := matcherFor(`a[a-h]{20}[c-h]`) // it has a million states
	m.shared[0].budgetBytes = budgetBytes
	check.Equal(t, "without the end", matching(m, string(data))[0], false)
	for _, at := range []int{0, 990, 2500, len(data)} {
		check.Equal(t, "with it", matching(m, string(data[:at])+"a"+strings.Repeat("b", 20)+"c"+string(data[at:]))[0], true)
	}
	if d := m.shared[0]; d.usedBytes > 2*budgetBytes || d.forgotten < 10 {
		t.Fatalf("it takes %d bytes, and started again %d times", d.usedBytes, d.forgotten)
	}
}

func TestBacktrackingIsStopped(t *testing.T) {
	m := NewSet([]*Pattern{check.Must(Compile(`^(a|aa)+\1$`, 10*time.Millisecond))}).NewMatcher()
	m.Scan([]byte(strings.Repeat("a", 80) + "secret"))
	if _, err := m.Matches(0); err == nil || !strings.Contains(err.Error(), "time limit of 10ms") || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v", err)
	}
}
