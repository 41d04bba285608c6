package topic

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Default asks for the broker's own partition count or replication factor.
const Default = -1

// Spec describes a topic to create.
type Spec struct {
	Name              string
	Partitions        int32 // or Default
	ReplicationFactor int16 // or Default
	Configs           map[string]string
	ValidateOnly      bool // answer as usual, but create nothing
}

// Create makes a topic.
func (r *Registry) Create(ctx context.Context, spec Spec) (*Topic, error) {
	if err := CheckName(spec.Name); err != nil {
		return nil, err
	}
	return r.commit(ctx, spec.ValidateOnly, func(reader catalog.Reader) (_, after *Topic, err error) {
		if err := checkNameIsFree(ctx, reader, spec.Name); err != nil {
			return nil, nil, err
		}
		after, err = r.options.newTopic(newID(), spec)
		return nil, after, err
	})
}

func checkNameIsFree(ctx context.Context, r catalog.Reader, name string) error {
	claim, err := catalog.GetOne(ctx, r, nameKey(name))
	if err != nil || !claim.Exists() {
		return err
	}
	holder, err := unmarshal[string](claim)
	switch {
	case err != nil:
		return err
	case holder == name:
		return fmt.Errorf("%w: %q", ErrExists, name)
	}
	return fmt.Errorf("%w %q: it collides with the topic %q, since '.' and '_' count as the same", ErrInvalidName, name, holder)
}

func (o Options) newTopic(id ID, spec Spec) (*Topic, error) {
	t := &Topic{ID: id, Name: spec.Name, Partitions: spec.Partitions, ReplicationFactor: spec.ReplicationFactor}
	if t.Partitions == Default {
		t.Partitions = o.DefaultPartitions
	}
	if t.ReplicationFactor == Default {
		t.ReplicationFactor = 1
	}
	if t.ReplicationFactor < 1 {
		return nil, fmt.Errorf("%w: %d is neither positive nor -1 for the default", ErrInvalidReplicationFactor, t.ReplicationFactor)
	}
	if err := checkPartitions(t.Partitions); err != nil {
		return nil, err
	}
	configs := map[string]string{}
	if o.TablePattern != nil && o.TablePattern.MatchString(t.Name) {
		configs[TableFormatConfig] = FormatJSON
	}
	maps.Copy(configs, spec.Configs)
	return t.withConfigs(configs)
}

// Ensure returns a topic, which it makes with some configs if it is missing.
func (r *Registry) Ensure(ctx context.Context, name string, configs map[string]string) (*Topic, error) {
	t, err := r.Get(ctx, name)
	if errors.Is(err, ErrUnknown) {
		t, err = r.Create(ctx, Spec{Name: name, Partitions: Default, ReplicationFactor: Default, Configs: configs})
	}
	if errors.Is(err, ErrExists) {
		return r.Get(ctx, name)
	}
	return t, err
}
