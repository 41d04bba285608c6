package stage

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/pipeline/pattern"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
	"github.com/penstock-io/penstock/internal/render"
)

// A routing is a route stage's rules.
type routing struct {
	rules    []rule
	subjects []subject
	all      bool
	fallback string
}

type rule struct {
	record.Route
	subject, pattern int
}

// A subject is a field, or the record's bytes, and the rules that look at it.
type subject struct {
	field    string
	rules    []int
	patterns []*pattern.Pattern
	set      func() *pattern.Set
}

func (p *Plan) route(v spec.Value) {
	s := v.Section()
	rules := s.Require("rules", "a list, each with a pattern and a topic")
	g := &routing{all: s.Get("match").Choice("first", "all") == "all", fallback: p.routeTo(s.Get("default"))}
	field := s.Get("field").Text("")
	timeLimit := s.Get("time_limit").Duration(100*time.Millisecond, time.Millisecond, time.Minute)
	backtracking := 0
	for i, item := range rules.List() {
		r := item.Section()
		text := r.Require("pattern", "a regular expression, in single quotes")
		route := record.Route{Topic: p.routeTo(r.Require("topic", "the topic for what matches")), Rule: []byte(r.Get("name").Text(strconv.Itoa(i + 1)))}
		compiled, err := pattern.Compile(text.Text(""), timeLimit)
		g.add(route, r.Get("field").Text(field), compiled)
		if text.Check(err) && compiled.Backtracks() {
			backtracking++
		}
	}
	if backtracking > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("Stage %s has %s that may backtrack, for up to %v a record.", p.name, render.Count(backtracking, "rule"), timeLimit))
	}
	for i, sub := range g.subjects {
		g.subjects[i].set = sync.OnceValue(func() *pattern.Set { return pattern.NewSet(sub.patterns) })
	}
	p.RoutesAll = p.RoutesAll || g.fallback != ""
	p.add(func() action {
		r := &router{routing: g}
		for _, sub := range g.subjects {
			r.matchers = append(r.matchers, sub.set().NewMatcher())
		}
		return r.route
	})
}

func (g *routing) add(route record.Route, field string, compiled *pattern.Pattern) {
	i := slices.IndexFunc(g.subjects, func(s subject) bool { return s.field == field })
	if i < 0 {
		i, g.subjects = len(g.subjects), append(g.subjects, subject{field: field})
	}
	s := &g.subjects[i]
	g.rules = append(g.rules, rule{route, i, len(s.patterns)})
	s.rules, s.patterns = append(s.rules, len(g.rules)-1), append(s.patterns, compiled)
}

// A router is one worker's use of a routing.
type router struct {
	*routing
	matchers   []*pattern.Matcher // for each subject
	candidates []int
	chosen     []record.Route
}

func (g *router) route(b *record.Batch, r *record.Record) error {
	g.findCandidates(b, r)
	routes := g.chosen[:0]
	for _, i := range g.candidates {
		rule := &g.rules[i]
		if slices.ContainsFunc(routes, func(chosen record.Route) bool { return chosen.Topic == rule.Topic }) {
			continue
		}
		matches, err := g.matchers[rule.subject].Matches(rule.pattern)
		if err != nil {
			return fmt.Errorf("rule %s: %w", rule.Rule, err)
		}
		if matches {
			if routes = append(routes, rule.Route); !g.all {
				break
			}
		}
	}
	if len(routes) == 0 && g.fallback != "" {
		routes = append(routes, record.Route{Topic: g.fallback})
	}
	if g.chosen = routes; len(routes) > 0 {
		b.Route(r, routes...)
	}
	return nil
}

func (g *router) findCandidates(b *record.Batch, r *record.Record) {
	g.candidates = g.candidates[:0]
	for i := range g.subjects {
		s, data := &g.subjects[i], r.Value
		if s.field != "" {
			v, _ := r.Get(s.field)
			if v.Kind() == record.KindNull {
				continue
			}
			data = b.Spelling(v)
		}
		g.matchers[i].Scan(data)
		for n := range g.matchers[i].Candidates {
			g.candidates = append(g.candidates, s.rules[n])
		}
	}
	slices.Sort(g.candidates)
}
