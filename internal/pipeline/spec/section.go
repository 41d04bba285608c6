package spec

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Section is a set of keys and their values.
type Section struct {
	Value
	names  []string
	values map[string]Value
	asked  []string
}

// Section returns the value as keys and values. An absent one has none.
func (v Value) Section() *Section {
	s := &Section{Value: v, values: map[string]Value{}}
	v.file.sections = append(v.file.sections, s)
	if !v.Present() {
		return s
	}
	if v.node.Kind != yaml.MappingNode {
		v.Failf("expected keys with values, as in `key: value`")
		return s
	}
	for pair := range slices.Chunk(v.node.Content, 2) {
		name := pair[0].Value
		child := s.child(name, pair[1], pair[0].Line)
		if first, repeated := s.values[name]; repeated {
			child.Failf("it is already set on line %d", first.line)
			continue
		}
		s.names, s.values[name] = append(s.names, name), child
	}
	return s
}

func (s *Section) child(name string, node *yaml.Node, line int) Value {
	return Value{file: s.file, node: resolve(node), line: line, key: strings.TrimPrefix(s.key+"."+name, ".")}
}

// Get returns a key's value, which may be absent.
func (s *Section) Get(name string) Value {
	if !slices.Contains(s.asked, name) {
		s.asked = append(s.asked, name)
	}
	if v, ok := s.values[name]; ok {
		return v
	}
	return s.child(name, nil, s.line)
}

// Require is Get for a key that must have a value. what describes one.
func (s *Section) Require(name, what string) Value {
	v := s.Get(name)
	if !v.Present() || v.node.Kind == yaml.ScalarNode && v.node.Value == "" {
		v.Failf("missing; give %s", what)
	}
	return v
}

// All yields every key and its value in the file's order, for a section whose keys are the user's own.
func (s *Section) All() iter.Seq2[string, Value] {
	s.asked = s.names
	return func(yield func(string, Value) bool) {
		for _, name := range s.names {
			if !yield(name, s.values[name]) {
				return
			}
		}
	}
}

func (s *Section) reportUnknown() {
	for _, name := range s.names {
		switch {
		case slices.Contains(s.asked, name):
		case len(s.asked) == 0:
			s.values[name].Failf("unknown key; there are no settings here")
		default:
			s.values[name].Failf("unknown key; expected one of %s", strings.Join(s.asked, ", "))
		}
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
