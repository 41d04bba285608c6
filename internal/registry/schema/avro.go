package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// hiddenDefault is where a field's default is moved so that the parser does not check it.
const hiddenDefault = "hidden default"

// Avro is a parsed Avro schema.
type Avro struct {
	// Root includes the definitions that it took from its imports.
	Root *avro.SchemaNode
	// BadDefault is set if a default does not fit its field. Older registries
	// took such schemas, and their messages are sound.
	BadDefault error

	definitions       map[*avro.SchemaNode]*avro.SchemaNode // by each use of a name
	canonical, normal string
}

// Define returns the type that n names, or n itself if it is not a name.
func (a *Avro) Define(n *avro.SchemaNode) *avro.SchemaNode { return cmp.Or(a.definitions[n], n) }

// Canonical implements Schema. Unlike Avro's own canonical form, it keeps defaults, docs and logical types.
func (a *Avro) Canonical() string { return a.canonical }

// Normal implements Schema. It is the same whether a type is imported or written out in place.
func (a *Avro) Normal() string { return a.normal }

func parseAvro(source Source) (a *Avro, err error) {
	var named avro.SchemaCache
	for _, i := range source.Imports {
		if _, _, err := readAvro(&named, i.Text); err != nil {
			return nil, fmt.Errorf("reference %s: %w", i.Name, err)
		}
	}
	a = new(Avro)
	var resolved *avro.Schema
	if resolved, a.BadDefault, err = readAvro(&named, source.Text); err != nil {
		return nil, err
	}
	a.canonical, _, err = spellAvro(source.Text, hideNone)
	if a.normal = a.canonical; err == nil && len(source.Imports) > 0 {
		a.normal, _, err = spellAvro(resolved.String(), hideNone)
	}
	a.Root = resolved.Root()
	return a, cmp.Or(err, a.link())
}

// readAvro never lets the parser see a default that has an object in it. It would
// fill in the fields that the object lacks, which can double the work at each level.
func readAvro(named *avro.SchemaCache, text string) (parsed *avro.Schema, badDefault, err error) {
	spelled, changed, err := spellAvro(text, hasObject)
	if err != nil {
		return nil, nil, err
	}
	if !changed {
		spelled = strings.TrimPrefix(text, "\uFEFF")
	}
	if parsed, badDefault = named.Parse(spelled); badDefault == nil {
		return parsed, nil, nil
	}
	spelled, _, _ = spellAvro(text, hideAll) // it has been read once
	if parsed, err = named.Parse(spelled); err != nil {
		return nil, nil, badDefault
	}
	return parsed, badDefault, nil
}

func hideNone(any) bool { return false }
func hideAll(any) bool  { return true }

func hasObject(value any) bool {
	items, _ := value.([]any)
	_, is := value.(*object)
	return is || slices.ContainsFunc(items, hasObject)
}

// link finds what each use of a name means.
func (a *Avro) link() error {
	named, uses := map[string]*avro.SchemaNode{}, map[*avro.SchemaNode]string{}
	var walk func(n *avro.SchemaNode, namespace string)
	walk = func(n *avro.SchemaNode, namespace string) {
		switch {
		case slices.Contains(avroPrimitives, n.Type):
		case slices.Contains(avroNamed, n.Type) && n.Name != "":
			name := qualify(n.Name, n.Namespace)
			named[name] = n
			for i := range n.Fields {
				walk(&n.Fields[i].Type, namespaceOf(name))
			}
		case n.Type == "array" && n.Items != nil:
			walk(n.Items, namespace)
		case n.Type == "map" && n.Values != nil:
			walk(n.Values, namespace)
		case n.Type == "union":
			for i := range n.Branches {
				walk(&n.Branches[i], namespace)
			}
		default:
			uses[n] = namespace
		}
	}
	walk(a.Root, "")
	a.definitions = make(map[*avro.SchemaNode]*avro.SchemaNode, len(uses))
	for n, namespace := range uses {
		if a.definitions[n] = cmp.Or(named[qualify(n.Type, namespace)], named[strings.TrimPrefix(n.Type, ".")]); a.definitions[n] == nil {
			return fmt.Errorf("it has no type named %s", n.Type)
		}
	}
	return nil
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func namespaceOf(fullName string) string { return fullName[:max(0, strings.LastIndex(fullName, "."))] }
