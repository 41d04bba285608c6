package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-io/penstock/internal/query/lex"
)

// maxParameters is the most that PostgreSQL's protocol can describe.
const maxParameters = 1<<16 - 1

// An argument goes into its statement as a literal, before anything is parsed.
// What runs has therefore passed every check with its arguments in place.

// replaceParameters puts what with returns in the place of each parameter. Question marks are named 1, 2 and so on.
func replaceParameters(sql string, with func(name string) string) string {
	if !strings.ContainsAny(sql, "$?") {
		return sql
	}
	var out strings.Builder
	copied, marks := 0, 0
	for t := range lex.Tokens(sql) {
		name, isParameter := t.Parameter()
		if !isParameter {
			continue
		}
		if name == "" {
			marks++
			name = strconv.Itoa(marks)
		}
		out.WriteString(sql[copied:t.Start] + " " + with(name) + " ")
		copied = t.End()
	}
	return out.String() + sql[copied:]
}

// numbered returns sql with $1, $2 and so on for its question marks.
func numbered(sql string) string {
	return replaceParameters(sql, func(name string) string { return "$" + name })
}

// argument finds a parameter's by its number or its name.
func argument(args []Value, name string) (Value, bool) {
	index := slices.IndexFunc(args, func(v Value) bool { return v.Name != "" && strings.EqualFold(v.Name, name) })
	if number, err := strconv.Atoi(name); err == nil {
		index = number - 1
	}
	if index < 0 || index >= len(args) {
		return Value{}, false
	}
	return args[index], true
}

// substitute returns the statement with its arguments in it.
func substitute(sql string, args []Value) (_ string, err error) {
	sql = replaceParameters(sql, func(name string) string {
		v, found := argument(args, name)
		if !found && err == nil {
			err = refuse(ErrInvalid, "the parameter $%s has no value; %d were given", name, len(args))
		}
		return v.literal()
	})
	return sql, err
}

// inferLists makes a list of text of each parameter without a type that follows IN, or that is all of an ANY or an ALL.
func inferLists(sql string, args []Value) {
	all := slices.Collect(lex.Tokens(numbered(sql)))
	for i, t := range all {
		name, isParameter := t.Parameter()
		number, err := strconv.Atoi(name)
		if !isParameter || err != nil || i < 2 || !args[number-1].Null || args[number-1].Type != "" {
			continue
		}
		if all[i-1].Is("IN") || (all[i-2].Is("ANY") || all[i-2].Is("ALL")) && all[i-1].Is("(") && i+1 < len(all) && all[i+1].Is(")") {
			args[number-1].Type = "VARCHAR[]"
		}
	}
}

// numberCasts returns the type of each parameter that is written as in $1::BIGINT. In a comparison, DuckDB gives it none.
func numberCasts(sql string) map[string]string {
	casts := map[string]string{}
	all := slices.Collect(lex.Tokens(numbered(sql)))
	for i, t := range all[:max(0, len(all)-3)] {
		name, isParameter := t.Parameter()
		isList := i+4 < len(all) && all[i+4].Is("[")
		if to := strings.ToUpper(all[i+3].Text); isParameter && all[i+1].Is(":") && all[i+2].Is(":") && slices.Contains(numberTypes, to) && !isList {
			casts[name] = to
		}
	}
	return casts
}

// declare returns an argument that is NULL for each parameter, with its type if one was given.
func declare(sql string, given []Value) (args []Value, err error) {
	args = slices.Clone(given)
	replaceParameters(sql, func(name string) string {
		if _, found := argument(args, name); found {
			return ""
		}
		if number, _ := strconv.Atoi(name); number < 1 || number > maxParameters {
			err = refuse(ErrInvalid, "$%.40s is not a parameter; they are ?, or $1, $2 and so on", name)
		} else {
			args = append(args, slices.Repeat([]Value{{Null: true}}, number-len(args))...)
		}
		return ""
	})
	return args, err
}
