package pgcatalog

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/penstock-io/penstock/internal/query/lex"
)

const (
	macroPrefix = "pg__"
	// schemaPrefix is on the views that stand for information_schema's.
	schemaPrefix = "information_schema__"
)

// standIns take the place of whole queries.
var standIns = []struct {
	of  *regexp.Regexp
	sql string
}{
	// psql asks of policies, statistics and publications in syntax that DuckDB lacks.
	{regexp.MustCompile(`^\s*SELECT (pol\.polname|oid, stxrelid|pubname\s)`), "SELECT NULL WHERE false"},
	// asyncpg asks about arrays, and would have to ask about those in the answer too.
	{regexp.MustCompile(`^\s*WITH RECURSIVE typeinfo_tree\(`), "FROM asyncpg_types WHERE oid = ANY($1::oid[])"},
}

// rewrites apply in turn, to tokens that have one space between them and whose strings are out of the way.
var rewrites = []struct {
	from *regexp.Regexp
	to   string
}{
	{regexp.MustCompile(`(?i)"?\bpg_catalog"? \. `), ""},
	{regexp.MustCompile(`(?i)"?\binformation_schema"? \. "?(\w+)"?`), schemaPrefix + "$1"},
	{regexp.MustCompile(`(?i)\bOPERATOR \( ([^)]+) \)`), "$1"},
	{regexp.MustCompile(`(?i)\bCOLLATE "?(default|C)\b"?`), ""},
	// DuckDB's ~ wants all of the text to match, and it has no ~*.
	{regexp.MustCompile(`(!?~) ('\d+'|\$\d+)`), "$1 ('(?s).*(?:' || $2 || ').*')"},
	{regexp.MustCompile(`(!?~)\* ('\d+'|\$\d+)`), "$1 ('(?is).*(?:' || $2 || ').*')"},
	{regexp.MustCompile(`(?i)('\d+'|\$\d+) :: (regclass|regtype)\b`), "to_$2 ( $1 )"},
	{regexp.MustCompile(`(?i)\bCAST \( ('\d+'|\$\d+)(?: :: \w+)? AS (regclass|regtype) \)`), "to_$2 ( $1 )"},
	{regexp.MustCompile(`(?i)\bAS (regclass|regtype) \)`), "AS oid )"},
	{regexp.MustCompile(`(?i)\bjson_build_object \(`), "json_object ("},
	{regexp.MustCompile(`(?i)('\d+') :: regproc\b`), "replace ( $1 , 'pg_catalog.' , '' )"},
	{regexp.MustCompile(`(?i):: (regclass|regtype|regproc|regnamespace|regrole)\b`), ""},
	{regexp.MustCompile(`(?i):: (name|"char")(\s|$)`), ":: text "},
	{regexp.MustCompile(`(?i)\b(current_user|session_user|current_schema|current_catalog)\b( \( \))?`), "$1 ( )"},
	// JDBC's driver lists the standard's keywords, to ask for the others.
	{regexp.MustCompile(`(?i)\bpg_get_keywords \( \) where word <> ALL \([^)]*\)`), "pg_extra_keywords"},
	// These name functions, and PostgreSQL compares them with their oids.
	{regexp.MustCompile(`(?i)\b(typreceive|typsend) (!=|<>) 0`), "$1 <> ''"},
}

var (
	hiddenString = regexp.MustCompile(`'\d+'`)
	call         = regexp.MustCompile(`\b(\w+) \(`)
)

// translate puts a query of the catalog into DuckDB's dialect.
func translate(sql string) string {
	for _, s := range standIns {
		if s.of.MatchString(sql) {
			return s.sql
		}
	}
	var out strings.Builder
	var texts []string
	var last lex.Token
	for t := range lex.Tokens(sql) {
		if t.Start != last.End() || !isJoined(last.Text, t.Text) {
			out.WriteByte(' ')
		}
		if last = t; strings.HasSuffix(t.Text, "'") {
			t.Text, texts = "'"+strconv.Itoa(len(texts))+"'", append(texts, t.Text)
		}
		out.WriteString(t.Text)
	}
	sql = out.String()
	for _, r := range rewrites {
		sql = r.from.ReplaceAllString(sql, r.to)
	}
	sql = call.ReplaceAllStringFunc(sql, func(text string) string {
		if name := macroPrefix + strings.ToLower(strings.TrimSuffix(text, " (")); isDefined(name) {
			return name + "("
		}
		return text
	})
	return hiddenString.ReplaceAllStringFunc(sql, func(text string) string {
		if index, err := strconv.Atoi(strings.Trim(text, "'")); err == nil && index < len(texts) {
			return texts[index]
		}
		return text
	})
}

// isJoined reports whether two tokens that touch are one operator or one number.
func isJoined(before, after string) bool {
	const marks = "+-*/<>=~!@#%^&|:"
	isDigit := func(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }
	return len(before) == 1 && strings.Contains(marks, before) && strings.Contains(marks, after) ||
		isDigit(before) && after == "." || before == "." && isDigit(after)
}

var macroCall = regexp.MustCompile(`^` + macroPrefix + `(\w+)\(`)

// ColumnName returns a result's column's name. One that calls a function of the catalog is named for it, as in PostgreSQL.
func ColumnName(given string) string {
	if parts := macroCall.FindStringSubmatch(given); parts != nil {
		return parts[1]
	}
	return given
}
