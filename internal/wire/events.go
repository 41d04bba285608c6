package wire

import (
	"encoding/json"
	"time"
)

// Place is where a message was appended.
type Place struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// Record is a message that is read over HTTP. Bytes that are not UTF-8 are in the fields for base64, and null ones in neither.
type Record struct {
	Place
	Timestamp   time.Time `json:"timestamp,omitzero"`
	Key         *string   `json:"key,omitempty"`
	KeyBase64   []byte    `json:"keyBase64,omitempty"`
	Value       *string   `json:"value,omitempty"`
	ValueBase64 []byte    `json:"valueBase64,omitempty"`
	Headers     []Header  `json:"headers,omitempty"`
	// Decoded is the value as JSON, if that was asked for and it names a schema. DecodeError is why it is not.
	Decoded     json.RawMessage `json:"decoded,omitempty"`
	DecodeError string          `json:"decodeError,omitempty"`
}

// Header is one of a Record's.
type Header struct {
	Key         string  `json:"key"`
	Value       *string `json:"value,omitempty"`
	ValueBase64 []byte  `json:"valueBase64,omitempty"`
}

// Records is some of a partition's, and the offset to go on from.
type Records struct {
	Records []Record `json:"records"`
	Next    int64    `json:"next"`
}

// TriggerSpec is the body of POST /v1/triggers. docs/events.md has the meanings.
type TriggerSpec struct {
	Name        string `json:"name"`
	Topic       string `json:"topic"`
	URL         string `json:"url"`
	From        string `json:"from"`
	Batch       int    `json:"batch"`
	Lanes       int    `json:"lanes"`
	Attempts    int    `json:"attempts"`
	BackoffMs   int64  `json:"backoffMs"`
	TimeoutMs   int64  `json:"timeoutMs"`
	DeadLetters string `json:"deadLetters"`
}

// Trigger is one of those in GET /v1/triggers.
type Trigger struct {
	TriggerSpec
	State        string `json:"state"`
	Error        string `json:"error,omitempty"`
	Lag          int64  `json:"lag"`
	Delivered    int64  `json:"delivered"`
	DeadLettered int64  `json:"deadLettered"`
	Expired      int64  `json:"expired"`
}

// JobSpec is the body of POST /v1/jobs. docs/events.md has the meanings.
type JobSpec struct {
	Name   string    `json:"name"`
	SQL    string    `json:"sql"`
	Topic  string    `json:"topic"`
	Window string    `json:"window"`
	Every  string    `json:"every"`
	LateMs int64     `json:"lateMs"`
	From   time.Time `json:"from,omitzero"`
	Until  time.Time `json:"until,omitzero"`
}

// Job is one of those in GET /v1/jobs.
type Job struct {
	JobSpec
	Owner   string    `json:"owner"`
	State   string    `json:"state"`
	Error   string    `json:"error,omitempty"`
	Next    time.Time `json:"next"`
	Windows int64     `json:"windows"`
	Rows    int64     `json:"rows"`
}

// Secret is the answer that shows a key's or a trigger's, once.
type Secret struct {
	Secret string `json:"secret"`
}

// KeySpec is the body of PUT /v1/keys/{name}.
type KeySpec struct {
	Secret       string `json:"secret"`
	KeepPrevious bool   `json:"keepPrevious"`
}

// Key is one of the shared access keys in GET /v1/keys.
type Key struct {
	Name    string `json:"name"`
	Secrets int    `json:"secrets"`
}
