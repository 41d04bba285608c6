package column

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

// idsAt spells the ids and kinds that a file of that version has of the columns.
func idsAt(columns []Column, version int) (text string) {
	for _, c := range columns {
		if then, existed := c.At(version); existed {
			text += fmt.Sprintf("%s=%d:%s(%s) ", then.Name, then.ID, kindNames[then.Type.Kind], idsAt(then.Type.Fields, version))
		}
	}
	return strings.ReplaceAll(strings.TrimSpace(text), "()", "")
}

func TestFieldIDsAreNeverReused(t *testing.T) {
	first := check.Must(NewSchema(Layout{}, "s STRUCT(a INT), l INT[], last INT"))
	const original = "s=8:STRUCT(a=9:INTEGER) l=10:LIST(element=11:INTEGER)"

	s := check.Must(first.Drop("LAST"))
	s = check.Must(s.Add(check.Must(ParseColumns("last TEXT"))...))
	s = check.Must(s.Retype("s", check.Must(ParseType("STRUCT(a BIGINT, b BOOL)"))))
	s = check.Must(s.Retype("l", check.Must(ParseType("TEXT[]"))))

	check.Equal(t, "now", idsAt(s.Fields, s.Version), "s=8:STRUCT(a=14:BIGINT b=15:BOOLEAN) l=16:LIST(element=17:VARCHAR) last=13:VARCHAR")
	check.Equal(t, "in the first files", idsAt(s.Fields, first.Version), original)
	check.Equal(t, "the first schema", idsAt(first.Fields, first.Version), original+" last=12:INTEGER")
}

func TestOnlyExtraColumnsLeaveATableOpen(t *testing.T) {
	check.Equal(t, "extra", check.Must(NewSchema(Layout{}, "note TEXT EXTRA")).Closed, false)
	check.Equal(t, "both", check.Must(NewSchema(Layout{}, "a INT, note TEXT EXTRA")).Closed, true)
}

func TestEditsThatAreRefused(t *testing.T) {
	s := check.Must(NewSchema(Layout{}, "a INT, note TEXT EXTRA"))
	var many []Column
	for i := range MaxColumns {
		many = append(many, Column{Name: fmt.Sprint("c", i), Type: Type{Kind: Integer}})
	}
	refusal := func(_ Schema, err error) string { return fmt.Sprint(err) }
	for want, got := range map[string]string{
		"already has a column named A":       refusal(s.Add(Column{Name: "A"})),
		"would have 1009 columns":            refusal(s.Add(many...)),
		"no column named b":                  refusal(s.Drop("b")),
		"every table has the column _offset": refusal(s.Retype("_offset", Type{Kind: Varchar})),
		"cannot be NOT NULL":                 refusal(s.Require("note", true)),
		"the delimiter must be":              refusal(NewSchema(Layout{Delimiter: "\x00"}, "")),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
