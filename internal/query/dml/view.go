package dml

// ViewChange is a CREATE VIEW or a DROP VIEW.
type ViewChange struct {
	// Schema may be empty.
	Schema, Name string
	// Query is empty for a DROP.
	Query string
	// Replace is OR REPLACE. Lenient is IF NOT EXISTS, or for a DROP, IF EXISTS.
	Replace, Lenient bool
}

// ParseView reads a statement whose verb is CreateView or DropView.
func ParseView(sql string) (*ViewChange, error) {
	_, body, err := open(sql)
	if err != nil {
		return nil, err
	}
	var named bool
	v := new(ViewChange)
	if body.take("DROP", "VIEW") {
		v.Lenient = body.take("IF", "EXISTS")
		if v.Schema, v.Name, named = body.qualifiedName(); !named || !body.empty() {
			return nil, expected("DROP VIEW [IF EXISTS] and one name", body)
		}
		return v, nil
	}
	v.Replace = body.take("CREATE", "OR", "REPLACE", "VIEW")
	body.take("CREATE", "VIEW")
	v.Lenient = body.take("IF", "NOT", "EXISTS")
	v.Schema, v.Name, named = body.qualifiedName()
	columns := body.until("AS")
	if _, listed := columns.names(); !named || !listed && !columns.empty() || !body.take("AS") || body.empty() {
		return nil, expected("CREATE VIEW NAME [(columns)] AS and then a query", columns)
	}
	if v.Query = body.String(); !columns.empty() {
		v.Query = "FROM (" + v.Query + ") AS named" + columns.String()
	}
	return v, nil
}
