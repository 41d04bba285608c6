package wire

// Table is the body of GET /v1/tables/{name}. docs/tables.md has the meanings.
type Table struct {
	Name    string   `json:"name"`
	Topic   string   `json:"topic"`
	Columns []Column `json:"columns"`
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
	Files   int      `json:"files"`

	State     string `json:"state"`
	Error     string `json:"error,omitempty"`
	TailRows  int64  `json:"tailRows"`
	TailBytes int64  `json:"tailBytes"`
	Misfits   int64  `json:"misfits"`
	Outdated  int    `json:"outdatedFiles,omitempty"`

	Backfill *Backfill `json:"backfill,omitempty"`
	Sorted   *Sorted   `json:"sorted,omitempty"`

	Format      string   `json:"format"`
	SortBy      []string `json:"sortBy,omitempty"`
	PartitionBy []string `json:"partitionBy,omitempty"`
	Unapplied   []string `json:"unapplied,omitempty"`
	Latest      bool     `json:"latest,omitempty"`
	Reject      bool     `json:"reject,omitempty"`
	RetentionMs int64    `json:"retentionMs,omitempty"`
}

// Column is a column of a table or a result, its SQL type, and where a message holds its value.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Path     string `json:"path"`
	Required bool   `json:"required,omitempty"`
}

// Backfill is how far a table has caught up, in messages.
type Backfill struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Sorted is how well a table's files follow its sort key.
type Sorted struct {
	Runs    int     `json:"runs"`
	Overlap int     `json:"overlap"`
	Share   float64 `json:"share"`
}

// TableList is the body of GET /v1/tables.
type TableList struct {
	Tables []Table `json:"tables"`
}

// TableSpec is the body of POST /v1/tables.
type TableSpec struct {
	Name        string   `json:"name"`
	Topic       string   `json:"topic"`
	Format      string   `json:"format"`
	Schema      string   `json:"schema"`
	Message     string   `json:"message"`
	Columns     string   `json:"columns"`
	Nested      bool     `json:"nested"`
	Delimiter   string   `json:"delimiter"`
	SortBy      []string `json:"sortBy"`
	PartitionBy []string `json:"partitionBy"`
	Latest      bool     `json:"latest"`
	Reject      bool     `json:"reject"`
	RetentionMs int64    `json:"retentionMs"`
	FromNow     bool     `json:"fromNow"`
}

// TableAlteration is the body of PATCH /v1/tables/{name}. What it leaves out stays as it is.
type TableAlteration struct {
	Add         string    `json:"add"`
	Drop        []string  `json:"drop"`
	Retype      string    `json:"retype"`
	Require     []string  `json:"require"`
	Unrequire   []string  `json:"unrequire"`
	SortBy      *[]string `json:"sortBy"`
	PartitionBy *[]string `json:"partitionBy"`
	RetentionMs *int64    `json:"retentionMs"`
	Reject      *bool     `json:"reject"`
	Schema      *string   `json:"schema"`
	Message     *string   `json:"message"`
}
