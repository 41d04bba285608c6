package pgwire

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/pgwire/pgcatalog"
	"github.com/penstock-io/penstock/internal/query/lex"
)

const (
	// maxSettings bounds those that a session has been given.
	maxSettings     = 256
	readOnlySetting = "default_transaction_read_only"
	// allSettings is the name in RESET ALL.
	allSettings = "all"
)

// fixedSettings say how the server behaves, so SET cannot change them.
var fixedSettings = map[string]string{
	"client_encoding": "UTF8", "server_encoding": "UTF8", "datestyle": "ISO, MDY", "intervalstyle": "postgres", "timezone": "UTC",
	"integer_datetimes": "on", "standard_conforming_strings": "on", "bytea_output": "hex", "search_path": "tables",
	"transaction_isolation": "read committed", "default_transaction_isolation": "read committed", "transaction_read_only": "off",
	"server_version_num": "140000", "max_identifier_length": "255", "max_index_keys": "32", "is_superuser": "off",
}

// reportedSettings are sent at the start, as PostgreSQL spells them.
var reportedSettings = []string{
	"application_name", "client_encoding", "DateStyle", "integer_datetimes", "IntervalStyle", "is_superuser",
	"server_encoding", "server_version", "session_authorization", "standard_conforming_strings", "TimeZone",
}

func (c *session) startSettings(startup map[string]string) {
	c.settings = maps.Clone(fixedSettings)
	c.settings["application_name"] = startup["application_name"]
	c.settings[pgcatalog.VersionSetting] = "14.0 (Penstock " + c.server.config.Version + ")"
	c.settings[pgcatalog.UserSetting] = auth.IdentityOf(c.ctx).Principal.Name()
	c.settings[readOnlySetting] = "off"
	c.firstSettings = maps.Clone(c.settings)
	for _, name := range reportedSettings {
		c.send(&pgproto3.ParameterStatus{Name: name, Value: c.settings[strings.ToLower(name)]})
	}
}

func (c *session) isReadOnly() bool {
	return c.readOnly || slices.Contains([]string{"on", "true", "1"}, strings.ToLower(c.settings[readOnlySetting]))
}

// settingName returns what a SHOW asks for, or "" if it is DuckDB's SHOW TABLES.
func settingName(all []lex.Token) string {
	var parts []string
	for _, t := range all {
		parts = append(parts, strings.ToLower(strings.Trim(t.Text, `"`)))
	}
	switch name := strings.Join(parts, " "); {
	case slices.Contains(parts, "tables"):
		return ""
	case name == "time zone":
		return "timezone"
	case name == "transaction isolation level":
		return "transaction_isolation"
	default:
		return strings.Join(parts, "")
	}
}

// set remembers a setting for SHOW, since drivers set many that mean nothing here. For one that is fixed it warns.
func (c *session) set(all []lex.Token) error {
	if len(all) > 0 && (all[0].Is("SESSION") || all[0].Is("LOCAL")) {
		all = all[1:]
	}
	end := slices.IndexFunc(all, func(t lex.Token) bool { return t.Is("=") || t.Is("TO") || t.Is("ZONE") })
	if has(all, "TRANSACTION") && (has(all, "ONLY") || has(all, "WRITE")) {
		if has(all, "CHARACTERISTICS") {
			c.settings[readOnlySetting] = strconv.FormatBool(has(all, "ONLY"))
		} else {
			c.readOnly = has(all, "ONLY")
		}
	}
	if end < 0 || end == len(all)-1 {
		return nil
	}
	name, value := settingName(all[:end]), strings.Trim(all[end+1].Text, `'"`)
	if all[end].Is("ZONE") {
		name = "timezone"
	}
	switch fixed, isFixed := fixedSettings[name]; {
	case name == pgcatalog.VersionSetting || name == pgcatalog.UserSetting:
		return refuse(codeUnsupported, "%s cannot be set", name)
	case all[end+1].Is("DEFAULT"):
		c.reset(name)
	case !isFixed && len(c.settings) < maxSettings:
		c.settings[name] = value
	case isFixed && !strings.HasPrefix(strings.ToLower(fixed), strings.ToLower(strings.ReplaceAll(value, "-", ""))):
		c.send(&pgproto3.NoticeResponse{Severity: "WARNING", SeverityUnlocalized: "WARNING", Code: "01000", Message: name + " is always " + fixed + " here"})
	}
	return nil
}

// reset makes a setting, or all of them, as it was at the start.
func (c *session) reset(name string) {
	if name == allSettings {
		c.settings = maps.Clone(c.firstSettings)
	} else if value, found := c.firstSettings[name]; found {
		c.settings[name] = value
	} else {
		delete(c.settings, name)
	}
}
