package wire

import "time"

// Overview is the body of GET /v1/overview. Its totals are of what the caller may describe.
type Overview struct {
	Time    time.Time `json:"time"`
	Samples []Sample  `json:"samples"`

	Lag        int64 `json:"lag"`
	LogBytes   int64 `json:"logBytes"`
	TableBytes int64 `json:"tableBytes"`
	// These are zero for a store with no limit.
	FreeBytes  int64 `json:"freeBytes"`
	StoreBytes int64 `json:"storeBytes"`
	// CatalogBehind is set if the catalog has lost commits.
	CatalogBehind bool `json:"catalogBehind"`
}

// Sample is the cluster's rates, and one broker's times to acknowledge, over a couple of seconds.
type Sample struct {
	Time              time.Time `json:"time"`
	InBytesPerSecond  int64     `json:"inBytesPerSecond"`
	OutBytesPerSecond int64     `json:"outBytesPerSecond"`
	MedianMs          float64   `json:"medianMs"`
	P99Ms             float64   `json:"p99Ms"`
}

// Topic is one of those in GET /v1/topics. Only GET /v1/topics/{topic} has the last two.
type Topic struct {
	Name       string      `json:"name"`
	Partitions int32       `json:"partitions"`
	Messages   int64       `json:"messages"`
	Bytes      int64       `json:"bytes"`
	Bounds     []Partition `json:"bounds,omitempty"`
	Configs    []Config    `json:"configs,omitempty"`
}

// Partition is how far one reaches.
type Partition struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Bytes int64 `json:"bytes"`
}

// Config is a topic's value for one that it sets, or that has an effect.
type Config struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Set    bool   `json:"set"`
	Effect string `json:"effect"`
}

// Group is one of those in GET /v1/groups.
type Group struct {
	ID        string     `json:"id"`
	State     string     `json:"state"`
	Lag       int64      `json:"lag"`
	Positions []Position `json:"positions"`
}

// Position is a group's in one partition.
type Position struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed int64  `json:"committed"`
	End       int64  `json:"end"`
	Lag       int64  `json:"lag"`
}

// Session is the body of GET /v1/session.
type Session struct {
	// User is empty on a broker that has no logins.
	User          string `json:"user"`
	Administrator bool   `json:"administrator"`
}

// Verification is a line of the answer to POST /v1/verify: a fault, or else how far it has come.
type Verification struct {
	What   string `json:"what,omitempty"`
	Damage string `json:"damage,omitempty"`

	Bytes int64 `json:"bytes"`
	// The last line is Done, or has the Error that cut it short.
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`
}
