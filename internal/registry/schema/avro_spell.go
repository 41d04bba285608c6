package schema

import (
	"slices"
	"strings"
)

var (
	avroPrimitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}
	avroNamed      = []string{"record", "error", "enum", "fixed"}
)

// avroSpeller rewrites a document so that each type has one spelling.
type avroSpeller struct {
	hides   func(defaultValue any) bool
	hid     bool
	defined map[string]bool
	err     error
}

// spellAvro also checks the limits, and reports whether it hid any default.
func spellAvro(text string, hides func(defaultValue any) bool) (spelled string, hid bool, err error) {
	document, err := readDocument(text)
	if err != nil {
		return "", false, err
	}
	s := avroSpeller{hides: hides, defined: map[string]bool{}}
	document = s.spell(document, "")
	return sorted(document), s.hid, s.err
}

func (s *avroSpeller) spell(value any, namespace string) any {
	switch value := value.(type) {
	case string:
		// A name that its namespace lacks may be that of a type with no namespace.
		if full := s.fullName(value, namespace); !slices.Contains(avroPrimitives, value) && (s.defined[full] || !s.defined[value]) {
			return full
		}
	case []any:
		for i, branch := range value {
			value[i] = s.spell(branch, namespace)
		}
	case *object:
		return s.spellObject(value, namespace)
	}
	return value
}

func (s *avroSpeller) spellObject(o *object, namespace string) any {
	switch kind := o.text("type"); {
	case kind == "array":
		o.values["items"] = s.spell(o.values["items"], namespace)
	case kind == "map":
		o.values["values"] = s.spell(o.values["values"], namespace)
	case slices.Contains(avroNamed, kind):
		if own, ok := o.values["namespace"].(string); ok {
			namespace = own
		}
		name := s.fullName(o.text("name"), namespace)
		o.values["name"], s.defined[name] = name, true
		if delete(o.values, "namespace"); !strings.Contains(name, ".") {
			o.values["namespace"] = ""
		}
		fields, _ := o.values["fields"].([]any)
		for _, field := range fields {
			if field, ok := field.(*object); ok {
				s.spellField(field.values, namespaceOf(name))
			}
		}
	default:
		if o.values["type"] = s.spell(o.values["type"], namespace); len(o.values) == 1 {
			return o.values["type"]
		}
	}
	return o
}

func (s *avroSpeller) spellField(field map[string]any, namespace string) {
	field["type"] = s.spell(field["type"], namespace)
	if value, ok := field[hiddenDefault]; ok {
		field["default"] = value
		delete(field, hiddenDefault)
	}
	if value, ok := field["default"]; ok && s.hides(value) {
		field[hiddenDefault], s.hid = value, true
		delete(field, "default")
	}
}

func (s *avroSpeller) fullName(name, namespace string) string {
	if len(namespace)+len(name) > maxNameBytes {
		s.err = errLongName
		return ""
	}
	return qualify(name, namespace)
}
