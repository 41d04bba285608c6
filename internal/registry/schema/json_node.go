package schema

import (
	"encoding/json"
	"maps"
	"slices"
)

// Types is a set of JSON's types.
type Types uint8

// The types. A number is an integer or a fraction.
const (
	Null Types = 1 << iota
	Boolean
	Integer
	Fraction
	String
	Array
	Object

	Number   = Integer | Fraction
	AllTypes = Object<<1 - 1
)

var typeNames = map[string]Types{
	"null": Null, "boolean": Boolean, "integer": Integer, "number": Number, "string": String, "array": Array, "object": Object,
}

// Node is one schema in a JSON Schema, with references followed. Nodes may form cycles.
type Node struct {
	Types  Types
	Format string

	Names      []string // of the properties, in order
	Properties map[string]*Node
	Patterns   map[string]*Node
	Additional *Node

	Prefix []*Node
	Items  *Node

	AnyOf []*Node // oneOf too
	AllOf []*Node

	weight       int // of the names and values that a comparison looks at
	patternOrder []string
	not          *Node
	required     map[string]bool
	defaulted    map[string]bool    // the properties that have a default
	values       map[string]Types   // from enum or const; nil for any
	numbers      map[string]float64 // by keyword
	opaque       map[string]string  // by keyword
}

// The schemas true and false.
var (
	anything = &Node{Types: AllTypes}
	nothing  = &Node{}
)

func init() {
	anything.Additional, anything.Items = anything, anything
	nothing.Additional, nothing.Items = nothing, nothing
}

// limit is a keyword whose value is a number, with the types that it applies to.
type limit struct {
	keyword string
	types   Types
	upper   bool
}

var limits = []limit{
	{"maximum", Number, true}, {"exclusiveMaximum", Number, true}, {"minimum", Number, false}, {"exclusiveMinimum", Number, false},
	{"maxLength", String, true}, {"minLength", String, false},
	{"maxItems", Array, true}, {"minItems", Array, false}, {"maxContains", Array, true}, {"minContains", Array, false},
	{"maxProperties", Object, true}, {"minProperties", Object, false},
}

// opaqueKeywords can be dropped by a reader, but not added or changed.
var opaqueKeywords = map[string]Types{
	"pattern": String, "uniqueItems": Array, "contains": Array, "exclusiveMaximum": Number, "exclusiveMinimum": Number,
	"propertyNames": Object, "dependencies": Object, "dependentRequired": Object, "dependentSchemas": Object,
	"if": AllTypes, "then": AllTypes, "else": AllTypes,
}

func (l *linker) fill(n *Node, o *object) {
	n.Format = o.text("format")
	l.fillTypes(n, o)
	l.fillObject(n, o)
	if _, tuple := o.values["items"].([]any); tuple {
		n.Prefix, n.Items = l.list(o, "items"), l.first(o, "additionalItems", "unevaluatedItems")
	} else {
		n.Prefix, n.Items = l.list(o, "prefixItems"), l.first(o, "items", "unevaluatedItems")
	}
	n.AnyOf, n.AllOf = l.list(o, "oneOf"), l.list(o, "allOf")
	if anyOf := l.list(o, "anyOf"); n.AnyOf == nil {
		n.AnyOf = anyOf
	} else if anyOf != nil {
		n.AllOf = append(n.AllOf, &Node{Types: AllTypes, Additional: anything, Items: anything, AnyOf: anyOf})
	}
	if ref := o.text("$ref"); ref != "" {
		n.AllOf = append(n.AllOf, l.node(l.follow(o, ref)))
	}
	if not, ok := o.values["not"]; ok {
		n.not = l.node(not)
	}
	l.fillLimits(n, o)
	n.weight = weight(slices.Concat(n.Names, n.patternOrder, sortedKeys(n.required), sortedKeys(n.values), slices.Collect(maps.Values(n.opaque)))...)
}

func (l *linker) fillTypes(n *Node, o *object) {
	names, several := o.values["type"].([]any)
	if name, ok := o.values["type"]; !ok {
		n.Types = AllTypes
	} else if !several {
		names = []any{name}
	}
	for _, name := range names {
		text, _ := name.(string)
		if n.Types |= typeNames[text]; typeNames[text] == 0 {
			l.fail("%.40s is not a type", sorted(name))
		}
	}
	values := keyword[[]any](l, o, "enum", "a list")
	if only, ok := o.values["const"]; ok {
		values = []any{only}
	}
	if values != nil {
		n.values = map[string]Types{}
		var found Types
		for _, v := range values {
			n.values[sorted(v)] = typeOf(v)
			found |= typeOf(v)
		}
		n.Types &= found
	}
}

func typeOf(value any) Types {
	switch value := value.(type) {
	case bool:
		return Boolean
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return Integer
		}
		return Number
	case string:
		return String
	case []any:
		return Array
	case *object:
		return Object
	}
	return Null
}

func (l *linker) fillObject(n *Node, o *object) {
	n.Additional = l.first(o, "additionalProperties", "unevaluatedProperties")
	if properties := keyword[*object](l, o, "properties", "an object"); properties != nil {
		n.Names, n.Properties, n.defaulted = properties.keys, l.named(properties), map[string]bool{}
		for name, property := range properties.values {
			if property, ok := property.(*object); ok {
				_, n.defaulted[name] = property.values["default"]
			}
		}
	}
	if patterns := keyword[*object](l, o, "patternProperties", "an object"); patterns != nil {
		n.Patterns, n.patternOrder = l.named(patterns), sortedKeys(patterns.values)
	}
	if required := keyword[[]any](l, o, "required", "a list"); required != nil {
		n.required = map[string]bool{}
		for _, name := range required {
			text, ok := name.(string)
			if n.required[text] = true; !ok {
				l.fail("required must list names")
			}
		}
	}
}

func (l *linker) fillLimits(n *Node, o *object) {
	n.numbers, n.opaque = map[string]float64{}, map[string]string{}
	for key, value := range o.values {
		number, isNumber := value.(json.Number)
		isLimit := key == "multipleOf" || slices.ContainsFunc(limits, func(l limit) bool { return l.keyword == key })
		switch {
		case isLimit && isNumber:
			n.numbers[key], _ = number.Float64() // an infinity if it is out of range
		case opaqueKeywords[key] != 0:
			if value != false {
				n.opaque[key] = sorted(value)
			}
		case isLimit:
			l.fail("%s must be a number", key)
		}
	}
}

// keyword returns the zero value for one that is absent.
func keyword[T any](l *linker, o *object, key, want string) T {
	value, present := o.values[key]
	typed, ok := value.(T)
	if present && !ok {
		l.fail("%s must be %s", key, want)
	}
	return typed
}

// first returns the schema under the first of the keys that o has.
func (l *linker) first(o *object, keys ...string) *Node {
	for _, key := range keys {
		if value, ok := o.values[key]; ok {
			return l.node(value)
		}
	}
	return anything
}

func (l *linker) list(o *object, key string) (nodes []*Node) {
	for _, value := range keyword[[]any](l, o, key, "a list") {
		nodes = append(nodes, l.node(value))
	}
	return nodes
}

func (l *linker) named(o *object) map[string]*Node {
	nodes := make(map[string]*Node, len(o.keys))
	for _, key := range o.keys {
		nodes[key] = l.node(o.values[key])
	}
	return nodes
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
