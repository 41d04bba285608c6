package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// Avro is a parsed Avro schema.
type Avro struct {
	// Resolved includes the definitions that it took from its imports.
	Resolved *avro.Schema
	// BadDefault is set if a default does not fit its field, and Resolved then has no
	// defaults at all. Older registries took such schemas, and their messages are sound.
	BadDefault error

	canonical, normal string
}

// Canonical implements Schema. Unlike Avro's own canonical form, it keeps defaults, docs and logical types.
func (a *Avro) Canonical() string { return a.canonical }

// Normal implements Schema. It is the same whether a type is imported or written out in place.
func (a *Avro) Normal() string { return a.normal }

func (a *Avro) problems(writer Schema) []string {
	if err := avro.CheckCompatibility(writer.(*Avro).Resolved, a.Resolved); err != nil {
		return []string{strings.TrimPrefix(err.Error(), "avro: ")}
	}
	return nil
}

func parseAvro(source Source) (*Avro, error) {
	var named avro.SchemaCache
	for _, i := range source.Imports {
		if _, err := readAvro(&named, i.Text); err != nil {
			return nil, fmt.Errorf("reference %s: %w", i.Name, err)
		}
	}
	a, err := readAvro(&named, source.Text)
	if err == nil && len(source.Imports) > 0 {
		a.normal, err = spellAvro(a.Resolved.String(), false)
	}
	return a, err
}

// readAvro finds the canonical form first, since that checks the limits.
func readAvro(named *avro.SchemaCache, text string) (*Avro, error) {
	canonical, err := spellAvro(text, false)
	if err != nil {
		return nil, err
	}
	a := &Avro{canonical: canonical, normal: canonical}
	if a.Resolved, a.BadDefault = named.Parse(strings.TrimPrefix(text, "\uFEFF")); a.BadDefault == nil {
		return a, nil
	}
	bare, _ := spellAvro(text, true) // it has been read once
	if a.Resolved, err = named.Parse(bare); err != nil {
		return nil, a.BadDefault
	}
	return a, nil
}

var avroPrimitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// avroSpeller rewrites a document so that each type has one spelling.
type avroSpeller struct {
	dropDefaults bool
	err          error
}

func spellAvro(text string, dropDefaults bool) (string, error) {
	document, err := readDocument(text)
	if err != nil {
		return "", err
	}
	s := avroSpeller{dropDefaults: dropDefaults}
	document = s.spell(document, "")
	return sorted(document), s.err
}

func (s *avroSpeller) spell(value any, namespace string) any {
	switch value := value.(type) {
	case string:
		if !slices.Contains(avroPrimitives, value) {
			return s.fullName(value, namespace)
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
	switch o.text("type") {
	case "array":
		o.values["items"] = s.spell(o.values["items"], namespace)
	case "map":
		o.values["values"] = s.spell(o.values["values"], namespace)
	case "record", "error", "enum", "fixed":
		if own, ok := o.values["namespace"].(string); ok {
			namespace = own
		}
		name := s.fullName(o.text("name"), namespace)
		o.values["name"] = name
		if delete(o.values, "namespace"); !strings.Contains(name, ".") {
			o.values["namespace"] = ""
		}
		fields, _ := o.values["fields"].([]any)
		for _, field := range fields {
			if field, ok := field.(*object); ok {
				field.values["type"] = s.spell(field.values["type"], name[:max(0, strings.LastIndex(name, "."))])
				if s.dropDefaults {
					delete(field.values, "default")
				}
			}
		}
	default:
		if o.values["type"] = s.spell(o.values["type"], namespace); len(o.values) == 1 {
			return o.values["type"]
		}
	}
	return o
}

func (s *avroSpeller) fullName(name, namespace string) string {
	if len(namespace)+len(name) > maxNameBytes {
		s.err = fmt.Errorf("a full name has over %d bytes", maxNameBytes)
		return ""
	}
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}
