package topic_test

import (
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

func open(t *testing.T, c catalog.Catalog) *topic.Registry {
	t.Helper()
	return check.Must(topic.Open(t.Context(), c, topic.Options{}))
}

// spec describes a topic of default size with configs given as "name=value".
func spec(name string, configs ...string) topic.Spec {
	s := topic.Spec{Name: name, Partitions: topic.Default, ReplicationFactor: topic.Default, Configs: map[string]string{}}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		s.Configs[key] = value
	}
	return s
}

func create(t *testing.T, r *topic.Registry, name string, configs ...string) *topic.Topic {
	t.Helper()
	created, err := r.Create(t.Context(), spec(name, configs...))
	check.OK(t, err)
	return created
}
