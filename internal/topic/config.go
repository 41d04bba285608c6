package topic

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// maxValueBytes is Kafka's limit, and the longest string that its older requests can carry.
const maxValueBytes = 1<<15 - 1

// Config defines one topic config.
type Config struct {
	Name    string
	Default string
	Synonym string // the broker config that sets the default in Kafka, if any
	Effect  string // what the config does here; empty for one that is only recorded
	Domain
}

// Configs yields every config that a topic accepts, sorted by name.
func Configs() iter.Seq[Config] { return slices.Values(definitions) }

// Documentation says in a sentence or two what the config does here.
func (c Config) Documentation() string {
	if c.Effect == "" {
		return "Accepted for compatibility with Kafka. It has no effect in Penstock."
	}
	return c.Effect
}

func (c Config) valueIn(configs map[string]string) string {
	if value, set := configs[c.Name]; set {
		return value
	}
	return c.Default
}

func findConfig(name string) (Config, error) {
	i, found := slices.BinarySearchFunc(definitions, name, func(c Config, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return Config{}, fmt.Errorf("%w: there is no config named %.100q", ErrInvalidConfig, name)
	}
	return definitions[i], nil
}

// normalizeConfigs checks configs and returns a copy with each value in its
// usual spelling, or nil if there are none.
func normalizeConfigs(configs map[string]string) (map[string]string, error) {
	if len(configs) == 0 {
		return nil, nil
	}
	normal := make(map[string]string, len(configs))
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		c, err := findConfig(name)
		if err != nil {
			return nil, err
		}
		value := configs[name]
		if len(value) > maxValueBytes {
			return nil, fmt.Errorf("%w: %s is %d bytes long and the limit is %d", ErrInvalidConfig, name, len(value), maxValueBytes)
		}
		var valid bool
		if normal[name], valid = c.normalize(strings.TrimSpace(value)); !valid {
			return nil, fmt.Errorf("%w: %s is %.100q and must be %s", ErrInvalidConfig, name, value, c.Accepts)
		}
	}
	v := values(normal)
	if least, most := v.number("min.compaction.lag.ms"), v.number("max.compaction.lag.ms"); least > most {
		return nil, fmt.Errorf("%w: min.compaction.lag.ms (%d) is above max.compaction.lag.ms (%d)", ErrInvalidConfig, least, most)
	}
	return normal, nil
}
