package schema

import (
	"fmt"
	"math"
	"regexp"
	"slices"
)

var typesInOrder = sortedKeys(typeNames)

// jsonComparison asks whether every document that is valid to the writer is
// valid to the reader. Where it cannot tell, it says no. As in Confluent's
// registry, a reader may require a property that has a default, and oneOf is
// taken for anyOf.
type jsonComparison struct {
	memo[*Node]
	patterns map[string]*regexp.Regexp
}

func (j *JSON) problems(writer Schema) []string {
	c := jsonComparison{patterns: map[string]*regexp.Regexp{}}
	return c.report(c.compare(j.Root, writer.(*JSON).Root))
}

func (c *jsonComparison) compare(r, w *Node) *mismatch {
	if !c.spent() && (r == anything || w.Types == 0) {
		c.steps++
		return nil
	}
	return c.once(r, w, c.combinations)
}

// combinations takes the reader apart into its own keywords, its allOf and its anyOf.
func (c *jsonComparison) combinations(r, w *Node) *mismatch {
	found := c.whole(r, w)
	reads := func(part *Node) bool { return c.compare(r, part) == nil }
	if found == nil || slices.ContainsFunc(w.AllOf, reads) {
		return nil
	}
	for i, alternative := range w.AnyOf {
		if found = c.compare(r, alternative).under(fmt.Sprint("anyOf/", i)); found != nil {
			break
		}
	}
	return found
}

func (c *jsonComparison) whole(r, w *Node) *mismatch {
	if found := c.keywords(r, w); found != nil {
		return found
	}
	for i, part := range r.AllOf {
		if found := c.compare(part, w); found != nil {
			return found.under(fmt.Sprint("allOf/", i))
		}
	}
	if r.AnyOf == nil || c.anyReads(r.AnyOf, w) {
		return nil
	}
	return mismatchf("none of the reader's alternatives takes what the writer allows")
}

// anyReads also lets a writer of several types give each to another alternative.
func (c *jsonComparison) anyReads(alternatives []*Node, w *Node) bool {
	taken := func(w *Node) bool {
		return slices.ContainsFunc(alternatives, func(r *Node) bool { return c.compare(r, w) == nil })
	}
	if taken(w) {
		return true
	}
	for _, one := range []Types{Null, Boolean, Number, String, Array, Object} {
		part := *w
		if part.Types &= one; part.Types == w.Types || w.AnyOf != nil || !taken(&part) {
			return false
		}
	}
	return true
}

// keywords compares all but allOf and anyOf.
func (c *jsonComparison) keywords(r, w *Node) *mismatch {
	c.steps += r.weight + w.weight
	for _, name := range typesInOrder {
		if typeNames[name]&w.Types&^r.Types != 0 {
			return mismatchf("the writer allows the type %s, and the reader does not", name)
		}
	}
	if r.values != nil && w.values == nil {
		return mismatchf("the reader lists the values that it takes, and the writer does not")
	}
	for _, value := range sortedKeys(w.values) {
		if _, ok := r.values[value]; r.values != nil && !ok && w.values[value]&w.Types != 0 {
			return mismatchf("the writer allows %.100s, and the reader does not", value)
		}
	}
	if r.not != nil && (w.not == nil || c.compare(w.not, r.not) != nil) {
		return mismatchf("the reader's \"not\" rules out more than the writer's")
	}
	found := compareLimits(r, w)
	if found == nil && w.Types&Object != 0 {
		found = c.objects(r, w)
	}
	if found == nil && w.Types&Array != 0 {
		found = c.arrays(r, w)
	}
	return found
}

func compareLimits(r, w *Node) *mismatch {
	for _, l := range limits {
		reads, limited := r.numbers[l.keyword]
		writes, alike := w.numbers[l.keyword]
		if limited && l.types&w.Types != 0 && (!alike || l.upper && writes > reads || !l.upper && writes < reads) {
			return mismatchf("the reader's %s is tighter than the writer's", l.keyword)
		}
	}
	if step, ok := r.numbers["multipleOf"]; ok && w.Types&Number != 0 {
		if times := w.numbers["multipleOf"] / step; math.Round(times) < 1 || math.Abs(times-math.Round(times)) > 1e-9 {
			return mismatchf("the reader's multipleOf does not divide the writer's")
		}
	}
	for _, key := range sortedKeys(r.opaque) {
		if opaqueKeywords[key]&w.Types != 0 && r.opaque[key] != w.opaque[key] {
			return mismatchf("the reader adds or changes %q", key)
		}
	}
	return nil
}

func (c *jsonComparison) objects(r, w *Node) *mismatch {
	for _, name := range sortedKeys(r.required) {
		if !w.required[name] && !r.defaulted[name] {
			return mismatchf("the reader requires %q, with no default, and the writer does not", name)
		}
	}
	for _, name := range slices.Concat(r.Names, w.Names) {
		reads, writes := c.property(r, name), c.property(w, name)
		found := c.compare(reads, writes)
		switch {
		case found == nil:
			continue
		case w.Properties[name] == nil && writes == anything:
			found = mismatchf("the reader adds this property, for which the writer allows any value, since it lacks \"additionalProperties\": false")
		case r.Properties[name] == nil && reads == nothing:
			found = mismatchf("the reader lacks this property, and allows no others")
		}
		return found.under("properties/" + name)
	}
	for _, pattern := range slices.Concat(r.patternOrder, w.patternOrder) {
		if found := c.compare(r.patternOrRest(pattern), w.patternOrRest(pattern)); found != nil {
			return found.under("patternProperties/" + pattern)
		}
	}
	return c.compare(r.Additional, w.Additional).under("additionalProperties")
}

func (n *Node) patternOrRest(pattern string) *Node {
	if found := n.Patterns[pattern]; found != nil {
		return found
	}
	return n.Additional
}

// property returns the schema that n holds a property to. A pattern that Go cannot compile matches nothing.
func (c *jsonComparison) property(n *Node, name string) *Node {
	if found := n.Properties[name]; found != nil {
		return found
	}
	for _, pattern := range n.patternOrder {
		if c.steps += 1 + len(pattern)*len(name)/64; c.spent() {
			break
		}
		compiled, ok := c.patterns[pattern]
		if !ok && len(pattern) <= maxNameBytes {
			compiled, _ = regexp.Compile(pattern)
			c.patterns[pattern], c.steps = compiled, c.steps+maxSteps/1000
		}
		if compiled != nil && compiled.MatchString(name) {
			return n.Patterns[pattern]
		}
	}
	return n.Additional
}

func (c *jsonComparison) arrays(r, w *Node) *mismatch {
	item := func(n *Node, i int) *Node {
		if i < len(n.Prefix) {
			return n.Prefix[i]
		}
		return n.Items
	}
	for i := range max(len(r.Prefix), len(w.Prefix)) {
		if found := c.compare(item(r, i), item(w, i)); found != nil {
			return found.under(fmt.Sprint("items/", i))
		}
	}
	return c.compare(r.Items, w.Items).under("items")
}
