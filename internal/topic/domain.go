package topic

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Type is the type of a config's value. The numbers are those of Kafka's protocol.
type Type int8

// The types that topic configs have.
const (
	Boolean Type = 1
	String  Type = 2
	Int     Type = 3
	Long    Type = 5
	Double  Type = 6
	List    Type = 7
)

// Domain is the set of values that a config may take.
type Domain struct {
	Type    Type
	Accepts string // completes the sentence "It must be ..."

	// normalize returns the usual spelling of a value, and whether it is valid.
	normalize func(value string) (string, bool)
}

var (
	boolean = Domain{Boolean, "true or false", func(value string) (string, bool) {
		value = strings.ToLower(value)
		return value, value == "true" || value == "false"
	}}

	ratio = Domain{Double, "a number from 0 to 1", func(value string) (string, bool) {
		n, err := strconv.ParseFloat(value, 64)
		return value, err == nil && 0 <= n && n <= 1
	}}

	anyLong = integer(Long, "a 64-bit integer", func(int64) bool { return true })

	gzipLevel = integer(Int, "an integer from 1 to 9, or -1", func(n int64) bool { return n == -1 || 1 <= n && n <= 9 })

	kafkaVersion = matching(String, "a Kafka version, such as 3.0-IV1", `\d+(\.\d+)+(-IV\d+)?`)

	tableFormat = matching(String, "json, avro, protobuf or debezium, or empty for no table", `(json|avro|protobuf|debezium)?`)

	cleanupPolicy = listOf(`compact|delete`, "a list drawn from compact and delete")

	replicaList = orWildcard(listOf(`\d+:\d+`, "a list of PARTITION:BROKER"))
)

func intFrom(least int64) Domain { return intBetween(least, math.MaxInt32) }

func intBetween(least, most int64) Domain {
	return integer(Int, fmt.Sprintf("an integer from %d to %d", least, most), func(n int64) bool { return least <= n && n <= most })
}

func longFrom(least int64) Domain {
	return integer(Long, fmt.Sprintf("a 64-bit integer, at least %d", least), func(n int64) bool { return n >= least })
}

func integer(t Type, accepts string, valid func(int64) bool) Domain {
	return Domain{t, accepts, func(value string) (string, bool) {
		n, err := strconv.ParseInt(value, 10, 64)
		return strconv.FormatInt(n, 10), err == nil && valid(n)
	}}
}

func oneOf(choices ...string) Domain {
	return Domain{String, "one of " + strings.Join(choices, ", "), func(value string) (string, bool) {
		return value, slices.Contains(choices, value)
	}}
}

func matching(t Type, accepts, pattern string) Domain {
	whole := regexp.MustCompile("^(?:" + pattern + ")$")
	return Domain{t, accepts, func(value string) (string, bool) { return value, whole.MatchString(value) }}
}

// listOf accepts comma-separated items that match a pattern, and drops repeats.
func listOf(pattern, accepts string) Domain {
	item := matching(String, accepts, pattern)
	return Domain{List, accepts, func(value string) (string, bool) {
		var items []string
		for _, each := range splitList(value) {
			if _, valid := item.normalize(each); !valid {
				return "", false
			}
			if !slices.Contains(items, each) {
				items = append(items, each)
			}
		}
		return strings.Join(items, ","), true
	}}
}

func orWildcard(d Domain) Domain {
	return Domain{d.Type, d.Accepts + ", or *", func(value string) (string, bool) {
		if value == "*" {
			return value, true
		}
		return d.normalize(value)
	}}
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
