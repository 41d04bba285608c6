package stage

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

const someRules = `
    rules:
      - {pattern: '^5\d\d$', field: status, topic: errors}
      - {pattern: '(?i)admin', topic: audit, name: admin}
      - {pattern: 'root', field: user, topic: audit}
      - {pattern: '^(a|aa)+\1$', field: slow, topic: slow, name: slow}`

func TestTheFirstMatchingRuleWins(t *testing.T) {
	expect(t, "- parse: json\n- route:\n    default: rest\n    time_limit: 5ms"+someRules,
		`{"status":503,"user":"Admin"}`, "errors(1) ...",
		`{"status":200,"user":"Admin"}`, "audit(admin) ...",
		`{"user":"root"}`, "audit(3) ...",
		`{"group":"root"}`, "rest() ...",
		`{"slow":"`+strings.Repeat("a", 80)+`b"}`, "failed: rule slow: it backtracked past its time limit of 5ms")
}

func TestAllMatchesSendOneCopyToEachTopic(t *testing.T) {
	expect(t, "- parse: json\n- route:\n    match: all"+someRules,
		`{"status":503,"user":"root admin"}`, "errors(1) audit(admin) {...",
		`{}`, `{}`)
}

var words = strings.Fields(`account alert archive backup billing cache catalog checkout cluster config customer
	deploy device export gateway health import invoice ledger login metric network order payment profile
	quota refund replica report search session shipment storage ticket token upload vendor wallet webhook worker`)

// variedRules returns 200 patterns of twelve shapes, and eight of them hold no literal to look for.
func variedRules() []string {
	rules := []string{
		`\b(?:\d{4}[ -]){3}\d{4}\b`, `\b\d{3}-\d{2}-\d{4}\b`, `[A-Za-z0-9+/]{40,}={1,2}`, `\b[A-Z]{2}\d{2}[A-Z0-9]{11,30}\b`,
		`(?:[0-9a-f]{2}:){5}[0-9a-f]{2}`, `[\x00-\x08]{4}`, `\b[a-z]+@[a-z]+\.[a-z]{2,}\b`, `^\s*<\w+>`,
	}
	shapes := []string{
		`%s_%s_failed`, `(?i)%s %s (denied|expired|revoked)`, `^(GET|POST) /api/v\d+/%s/%s/admin`, `"%s":"%s-\d{6}"`,
		`\b%s-\d+\.%s\.internal\b`, `(?i)x-%s-%s: *[0-9a-f]{8,}`, `%s.*%s.*panic`, `(%s|%s)=\d{7,}&`,
		`/%s/\w+\.(php|cgi|asp)\?%s=`, `(?m)^%s: .{0,20}%s$`, `(?i)select\s+%s\s+from\s+%s`, `\x7fELF.{4}%s|%s\.exe\b`,
	}
	for i := 0; len(rules) < 200; i++ {
		rules = append(rules, fmt.Sprintf(shapes[i%len(shapes)], words[i*7%len(words)], words[(i*11+i/len(words)+3)%len(words)]))
	}
	return rules
}

// otherWords are in no rule.
var otherWords = strings.Fields(`basket bundle carrier channel coupon courier delivery discount draft feed gallery
	locale member message option parcel picture rating receipt region review schedule store summary supplier theme`)

// requests returns records of about 450 bytes, whose words are from a vocabulary. With the rules' own words,
// every record has many of their literals, and few match. One in ten has a phrase that may match.
func requests(count int, vocabulary []string) (all [][]byte) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func() string { return vocabulary[random.IntN(len(vocabulary))] }
	for range count {
		text := fmt.Appendf(nil, "GET /api/v2/%s/%d?%s=%d&page=%d HTTP/1.1\nHost: %s-%d.example.com\n"+
			"User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36\n"+
			"X-Request-Id: %016x\nX-Forwarded-For: 198.51.100.%d\nAccept: application/json\n\n"+
			`{"time":"2026-01-05T06:%02d:00Z","%s":"%s","amount":%d.%02d,"note":"the %s was sent to the %s team after the %s step"}`,
			word(), random.IntN(1e6), word(), random.IntN(1e4), random.IntN(50), word(), random.IntN(20), random.Uint64(), random.IntN(256),
			random.IntN(60), word(), word(), random.IntN(1000), random.IntN(100), word(), word(), word())
		if random.IntN(10) == 0 {
			phrases := []string{" 4111 1111 1111 1111", " " + word() + "@example.org", " " + word() + ".exe", " " + word() + "=12345678&", " panic"}
			text = append(text, phrases[random.IntN(len(phrases))]...)
		}
		all = append(all, text)
	}
	return all
}

// routingRig returns the stage for variedRules, and the loop over Go's regexp that it stands for.
func routingRig(t testing.TB) (_ *rig, firstMatch func([]byte) int) {
	stages := []byte("- route:\n    default: topic--1\n    rules:\n")
	var compiled []*regexp.Regexp
	for i, rule := range variedRules() {
		stages = fmt.Appendf(stages, "      - {pattern: '%s', topic: topic-%d}\n", rule, i)
		compiled = append(compiled, regexp.MustCompile(rule))
	}
	return newRig(t, string(stages)), func(data []byte) int {
		return slices.IndexFunc(compiled, func(re *regexp.Regexp) bool { return re.Match(data) })
	}
}

func TestManyRulesRouteAsALoopWouldAndAllocateNothing(t *testing.T) {
	r, firstMatch := routingRig(t)
	values := requests(200, words)
	topics := map[string]bool{}
	for i, out := range r.run(values...) {
		check.Equal(t, string(values[i]), out.Routes[0].Topic, fmt.Sprint("topic-", firstMatch(values[i])))
		topics[out.Routes[0].Topic] = true
	}
	if len(topics) < 5 {
		t.Fatalf("only %d rules were tried", len(topics))
	}
	check.Equal(t, "allocations", testing.AllocsPerRun(5, func() { r.run(values...) }), 0)
}
