package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// maxAliases bounds a chain of schemas that are nothing but a $ref to the next.
const maxAliases = 32

// JSON is a parsed JSON Schema, of any draft from 4 to 2020-12.
type JSON struct {
	Root *Node

	canonical, normal string
}

// Canonical implements Schema.
func (j *JSON) Canonical() string { return j.canonical }

// Normal implements Schema.
func (j *JSON) Normal() string { return j.normal }

// Compact removes the spaces from a JSON text, and returns any other as it is.
func Compact(text string) string {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil {
		return text
	}
	return compact.String()
}

// resource is a document, or a part of one that has an $id. A $ref is relative to it.
type resource struct {
	root    any
	anchors map[string]*object
}

// linker builds the nodes that a root can reach. It works from a queue, so a
// long chain of references costs no stack.
type linker struct {
	resources map[string]*resource
	homes     map[*object]*resource
	nodes     map[*object]*Node
	queue     []*object
	err       error
}

func parseJSON(source Source) (*JSON, error) {
	l := &linker{resources: map[string]*resource{}, homes: map[*object]*resource{}, nodes: map[*object]*Node{}}
	for _, i := range source.Imports {
		if _, err := l.add(i.Name, i.Text); err != nil {
			return nil, fmt.Errorf("reference %s: %w", i.Name, err)
		}
	}
	document, err := l.add("", source.Text)
	if err != nil {
		return nil, err
	}
	root := l.node(document)
	for i := 0; i < len(l.queue) && l.err == nil; i++ {
		l.fill(l.nodes[l.queue[i]], l.queue[i])
	}
	return &JSON{Root: root, canonical: Compact(source.Text), normal: sorted(document)}, l.err
}

func (l *linker) fail(format string, args ...any) {
	l.err = cmp.Or(l.err, fmt.Errorf(format, args...))
}

func (l *linker) add(name, text string) (any, error) {
	document, err := readDocument(text)
	if err == nil {
		home := &resource{root: document, anchors: map[string]*object{}}
		l.resources[name] = home
		l.index(document, home)
	}
	return document, err
}

func (l *linker) index(value any, home *resource) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			l.index(item, home)
		}
	case *object:
		id, anchor, _ := strings.Cut(cmp.Or(value.text("$id"), value.text("id")), "#")
		if id != "" {
			if home.root != any(value) && value.text("$id") != "" {
				home = &resource{root: value, anchors: map[string]*object{}}
			}
			for _, name := range []string{id, path.Base(id)} {
				l.resources[name] = cmp.Or(l.resources[name], home)
			}
		}
		if anchor = cmp.Or(value.text("$anchor"), value.text("$dynamicAnchor"), anchor); anchor != "" {
			home.anchors[anchor] = value
		}
		l.homes[value] = home
		for _, key := range value.keys {
			l.index(value.values[key], home)
		}
	}
}

// node returns the node for a schema, which is filled in later.
func (l *linker) node(value any) *Node {
	for range maxAliases {
		o, ok := value.(*object)
		if !ok {
			allowed, ok := value.(bool)
			if !ok {
				l.fail("a schema must be an object or a boolean, not %.40s", sorted(value))
			}
			if allowed {
				return anything
			}
			return nothing
		}
		if ref := o.text("$ref"); ref != "" && !constrains(o) {
			value = l.follow(o, ref)
			continue
		}
		if l.nodes[o] == nil {
			l.nodes[o], l.queue = new(Node), append(l.queue, o)
		}
		return l.nodes[o]
	}
	l.fail("a $ref leads to itself, or through more than %d others", maxAliases)
	return nothing
}

// constrains reports whether a schema has more to say than its $ref does.
func constrains(o *object) bool {
	return o.values["properties"] != nil || o.values["required"] != nil
}

func (l *linker) follow(from *object, ref string) any {
	name, fragment, _ := strings.Cut(ref, "#")
	home := l.homes[from]
	if name != "" {
		home = cmp.Or(l.resources[name], l.resources[path.Clean(name)], l.resources[path.Base(name)])
	}
	if home == nil {
		l.fail("$ref %q: no reference is named %s, and none is ever fetched", ref, name)
		return false
	}
	target, err := home.find(fragment)
	if err != nil {
		l.fail("$ref %q: %w", ref, err)
		return false
	}
	return target
}

var (
	errNoTarget     = errors.New("nothing is there")
	pointerUnescape = strings.NewReplacer("~1", "/", "~0", "~")
)

// find takes an anchor or a JSON pointer.
func (r *resource) find(fragment string) (any, error) {
	if anchored, ok := r.anchors[fragment]; ok {
		return anchored, nil
	}
	pointer, err := url.PathUnescape(fragment)
	if err != nil || pointer != "" && pointer[0] != '/' {
		return nil, errNoTarget
	}
	at := r.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		var next any
		switch parent := at.(type) {
		case *object:
			next = parent.values[pointerUnescape.Replace(step)]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent) {
				next = parent[i]
			}
		}
		if at = next; at == nil {
			return nil, errNoTarget
		}
	}
	return at, nil
}
