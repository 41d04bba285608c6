package wire

import "time"

// User is one of the users in GET /v1/users.
type User struct {
	Name       string   `json:"name"`
	Mechanisms []string `json:"mechanisms"`
}

// ACL is a rule, in Kafka's words.
type ACL struct {
	Principal string `json:"principal"`
	Host      string `json:"host"` // any, when it is left out
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Prefixed  bool   `json:"prefixed"`
	Deny      bool   `json:"deny"`
}

// ACLList is the body of each route under /v1/acls.
type ACLList struct {
	ACLs []ACL `json:"acls"`
}

// Query is one of the queries in GET /v1/queries, which has only those of the broker that answers.
type Query struct {
	ID        string    `json:"id"`
	Principal string    `json:"principal"`
	Host      string    `json:"host"`
	Started   time.Time `json:"started"`
	Waiting   bool      `json:"waiting"`
	SQL       string    `json:"sql"`
}
