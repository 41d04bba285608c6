package query

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	tablesSchema = "tables"
	topicsSchema = "topics"
)

// relation is a table, a view or a topic, by its exact name.
type relation struct{ schema, name string }

// directory is everything that a query can name.
type directory struct {
	topics map[string]*topic.Topic
	tables map[string]*topic.Topic // the topic of each
	views  map[string]*savedView
	all    []relation          // the tables, the views and then the topics, by name
	hidden map[relation]string // the topic of each that the author may not read
}

// directory reads the names afresh, so that a topic just made through another broker is found.
func (e *Engine) directory(ctx context.Context) (*directory, error) {
	tables, err := table.Entries(ctx, e.config.Catalog)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	if err := e.config.Topics.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("list the topics: %w", err)
	}
	d := &directory{topics: map[string]*topic.Topic{}, tables: map[string]*topic.Topic{}, views: map[string]*savedView{}, hidden: map[relation]string{}}
	var topics []*topic.Topic
	byID := map[topic.ID]*topic.Topic{}
	for _, t := range e.config.Topics.All() {
		if byID[t.ID] = t; e.mayRead(ctx, t.Name) {
			d.topics[t.Name], topics = t, append(topics, t)
		} else {
			d.hidden[relation{topicsSchema, t.Name}] = t.Name
		}
	}
	for _, entry := range tables {
		switch source := byID[entry.Topic]; {
		case source == nil:
		case d.topics[source.Name] == nil:
			d.hidden[relation{tablesSchema, entry.Name}] = source.Name
		default:
			d.tables[entry.Name], d.all = source, append(d.all, relation{tablesSchema, entry.Name})
		}
	}
	if err := e.addViews(ctx, d); err != nil {
		return nil, err
	}
	for _, t := range topics {
		d.all = append(d.all, relation{topicsSchema, t.Name})
	}
	return d, nil
}

// viewOf returns nil for a table or a topic.
func (d *directory) viewOf(r relation) *savedView {
	if r.schema != tablesSchema {
		return nil
	}
	return d.views[r.name]
}

// topicOf returns the name of the topic that a relation is, or is a table of.
func (d *directory) topicOf(r relation) string {
	if r.schema == tablesSchema {
		return d.tables[r.name].Name
	}
	return r.name
}

// resolve finds what a name means. An exact match wins; otherwise case is
// ignored if that leaves one candidate.
func (d *directory) resolve(schema, name string) (relation, error) {
	if schema = fold(schema); schema == "" {
		schema = tablesSchema
	}
	found := d.candidates(schema, name)
	if _, isTopic := d.topics[name]; isTopic && schema == tablesSchema && !slices.Contains(found, name) {
		found = nil // the topic is the exact match: another's table must not stand in for its own
	}
	switch len(found) {
	case 0:
		return relation{}, d.unknown(schema, name)
	case 1:
		return relation{schema, found[0]}, nil
	default:
		return relation{}, refuse(ErrInvalid, "%s.%s is ambiguous; spell it exactly as one of %s",
			schema, sqlName(name), strings.Join(found, ", "))
	}
}

func (d *directory) candidates(schema, name string) []string {
	if slices.Contains(d.all, relation{schema, name}) {
		return []string{name}
	}
	var found []string
	for _, r := range d.all {
		if r.schema == schema && strings.EqualFold(r.name, name) {
			found = append(found, r.name)
		}
	}
	return found
}

func (d *directory) unknown(schema, name string) error {
	if schema == topicsSchema {
		return refuse(ErrUnknownTable, "there is no topic %s; SHOW TABLES lists the topics and tables", sqlName(name))
	}
	if topics := d.candidates(topicsSchema, name); len(topics) == 1 {
		var others []string
		for _, r := range d.all {
			if r.schema == tablesSchema && d.viewOf(r) == nil && d.topicOf(r) == topics[0] {
				others = append(others, r.name)
			}
		}
		return NoTable(topics[0], others)
	}
	return refuse(ErrUnknownTable, "there is no table %s; SHOW TABLES lists the topics and tables", sqlName(name))
}

// NoTable is the ErrUnknownTable for a topic that exists and has no table of its own
// name. It gives the names of its other tables, or says how to make one.
func NoTable(topicName string, others []string) error {
	if len(others) > 0 {
		return refuse(ErrUnknownTable, "topic %s has no table of the same name; its tables are %s", topicName, strings.Join(others, ", "))
	}
	return refuse(ErrUnknownTable, "topic %[1]s has no table; read its messages from topics.%[2]s, or make one with: "+
		"penstock topic alter %[1]s -c table.format=json", topicName, sqlName(topicName))
}

// listing returns the query that stands for SHOW TABLES, since DuckDB's own
// shows one schema, and only one of two names that differ in case.
func (d *directory) listing() string {
	schemas, names := make([]string, len(d.all)), make([]string, len(d.all))
	for i, r := range d.all {
		schemas[i], names[i] = duck.QuoteText(r.schema), duck.QuoteText(r.name)
	}
	return fmt.Sprintf("SELECT unnest([%s]::VARCHAR[]) AS schema, unnest([%s]::VARCHAR[]) AS name",
		strings.Join(schemas, ", "), strings.Join(names, ", "))
}

var bareName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// sqlName quotes a name for a message, if it needs it.
func sqlName(name string) string {
	if bareName.MatchString(name) {
		return name
	}
	return duck.QuoteName(name)
}
