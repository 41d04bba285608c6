package topic

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Op is what an Edit does. The numbers are those of Kafka's protocol.
type Op int8

// The operations.
const (
	Set      Op = iota
	Reset       // return the config to its default
	Append      // add to a list the items that it lacks
	Subtract    // take items out of a list
)

// Edit changes one config.
type Edit struct {
	Op          Op
	Name, Value string
}

// applyEdits returns an edited copy of configs, whose values are still to be checked.
func applyEdits(configs map[string]string, edits []Edit) (map[string]string, error) {
	edited := map[string]string{}
	maps.Copy(edited, configs)
	for _, e := range edits {
		c, err := findConfig(e.Name)
		if err != nil {
			return nil, err
		}
		switch e.Op {
		case Set:
			edited[e.Name] = e.Value
		case Reset:
			delete(edited, e.Name)
		case Append, Subtract:
			if c.Type != List {
				return nil, fmt.Errorf("%w: %s is not a list, so it can only be set or deleted", ErrInvalidConfig, e.Name)
			}
			edited[e.Name] = editList(c.valueIn(edited), e)
		}
	}
	return edited, nil
}

func editList(list string, e Edit) string {
	items, given := splitList(list), splitList(e.Value)
	if e.Op == Subtract {
		items = slices.DeleteFunc(items, func(item string) bool { return slices.Contains(given, item) })
	} else {
		items = append(items, given...) // normalizing drops the repeats
	}
	return strings.Join(items, ",")
}
