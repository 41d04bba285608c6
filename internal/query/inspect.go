package query

import (
	"maps"
	"slices"
	"strings"
)

// tableFunctions are those that make rows from their arguments alone.
var tableFunctions = []string{"generate_series", "json_each", "json_tree", "range", "repeat", "repeat_row", "unnest"}

// deniedFunctions are the scalar functions and macros that read the server's
// settings or definitions, take SQL as text, or act on the server.
// TestEveryImpureFunctionIsReviewed notices when DuckDB gains another.
var deniedFunctions = []string{
	"current_setting", "format_type", "getenv", "getvariable", "json_deserialize_sql", "json_serialize_plan",
	"json_serialize_sql", "pg_get_constraintdef", "pg_get_viewdef", "pg_sleep", "sleep_ms", "write_log", "get_block_size",
}

// listings are the views of information_schema that a query may read.
var listings = []string{"columns", "schemata", "tables"}

// What SHOW TABLES and SHOW ALL TABLES have for a name in the syntax tree.
const (
	showTables    = `"tables"`
	showAllTables = "__show_tables_expanded"
)

// reference is one mention of a table or a topic.
type reference struct {
	table node
	// owner is the SELECT that has the table as its whole FROM clause, if one does.
	owner node
}

// usage is what a statement reads.
type usage struct {
	references []reference
	lists      bool // whether it asks which tables there are
}

// inspect returns what a statement reads, or why it is not allowed.
func inspect(root node) (*usage, error) {
	u := new(usage)
	return u, u.visit(root, nil, nil)
}

// walk visits every node under value. ctes has the folded names of the common
// table expressions in scope.
func (u *usage) walk(value any, owner node, ctes []string) error {
	if items, ok := value.([]any); ok {
		for _, item := range items {
			if err := u.walk(item, nil, ctes); err != nil {
				return err
			}
		}
	} else if n := asNode(value); n != nil {
		return u.visit(n, owner, ctes)
	}
	return nil
}

func (u *usage) visit(n, owner node, ctes []string) error {
	for _, item := range n.child("cte_map").list("map") {
		if err := u.walk(item, nil, ctes); err != nil {
			return err
		}
		ctes = append(slices.Clip(ctes), fold(asNode(item).text("key")))
	}
	if err := u.check(n, owner, ctes); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		var err error
		switch {
		case key == "cte_map":
		case key == "from_table":
			err = u.walk(n[key], n, ctes)
		case key == "right" && n.kind() == "RECURSIVE_CTE_NODE":
			err = u.walk(n[key], nil, append(slices.Clip(ctes), fold(n.text("cte_name"))))
		default:
			err = u.walk(n[key], nil, ctes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *usage) check(n, owner node, ctes []string) error {
	if name := fold(n.text("function_name")); slices.Contains(deniedFunctions, name) {
		return refuse(ErrNotAllowed, "the function %s is not allowed", name)
	}
	switch n.kind() {
	case "BASE_TABLE":
		return u.addTable(n, owner, ctes)
	case "TABLE_FUNCTION":
		if name := fold(n.child("function").text("function_name")); !slices.Contains(tableFunctions, name) {
			return refuse(ErrNotAllowed, "the table function %s is not allowed; a query reads topics, tables and these: %s",
				name, strings.Join(tableFunctions, ", "))
		}
	case "SHOW_REF":
		if n.child("query") != nil {
			return nil // DESCRIBE or SUMMARIZE
		}
		if name := n.text("table_name"); name != showTables && name != showAllTables && n.text("show_type") != "SHOW_FROM" {
			return refuse(ErrNotAllowed, "SHOW %s is not allowed; try SHOW TABLES", strings.Trim(name, `"`))
		}
		u.lists = true
	}
	return nil
}

func (u *usage) addTable(n, owner node, ctes []string) error {
	catalog, schema, name := n.text("catalog_name"), n.text("schema_name"), n.text("table_name")
	switch folded := fold(schema); {
	case catalog != "":
		return misnamed(catalog, schema, name)
	case (folded == "" || folded == "recurring") && slices.Contains(ctes, fold(name)):
	case folded == "" || folded == tablesSchema || folded == topicsSchema:
		u.references = append(u.references, reference{n, owner})
	case folded != "information_schema":
		return misnamed(schema, name)
	case !slices.Contains(listings, fold(name)):
		return refuse(ErrNotAllowed, "information_schema has only these here: %s", strings.Join(listings, ", "))
	default:
		u.lists = true
	}
	return nil
}

// misnamed refuses a qualified name, which is most likely a name with dots in it.
func misnamed(parts ...string) error {
	written, prefix := strings.Join(parts, "."), ""
	if schema := fold(parts[0]); schema == tablesSchema || schema == topicsSchema {
		prefix, parts = schema+".", parts[1:]
	}
	return refuse(ErrUnknownTable, `there is no table %s; a name with dots or dashes needs quotes, as in %s"%s"`,
		written, prefix, strings.Join(parts, "."))
}
