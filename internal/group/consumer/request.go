package consumer

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// Request is a heartbeat. What is nil, or a negative timeout, is unchanged since the last.
type Request struct {
	classic.Identity
	Epoch                Epoch
	ClientID, ClientHost string
	Rack                 *string
	RebalanceTimeout     time.Duration
	Names                []string
	Pattern              *string // RE2, for whole names; empty for none
	Assignor             *Assignor
	Owned                Assignment // its partitions may be in any order

	// Visible says whether the sender may be given a topic by way of its pattern.
	// It is asked at each heartbeat and must not block. Nil allows all.
	Visible func(topic string) bool
}

// Result answers a heartbeat.
type Result struct {
	Epoch             Epoch
	HeartbeatInterval time.Duration
	Assignment        Assignment // nil if the member knows it already; it must not be changed
}

// Validate refuses a request that no group could accept.
func (r Request) Validate() error {
	if fault := r.fault(); fault != "" {
		return fmt.Errorf("%w: %s", ErrInvalidRequest, fault)
	}
	if r.Assignor != nil && assignors[*r.Assignor] == nil {
		return fmt.Errorf("%w, not %.100q", ErrUnsupportedAssignor, *r.Assignor)
	}
	if r.Pattern != nil {
		_, err := compile(*r.Pattern)
		return err
	}
	return nil
}

func (r Request) fault() string {
	switch {
	case unfit(r.ID), unfit(r.InstanceID), slices.ContainsFunc(r.Names, unfit), r.Rack != nil && unfit(*r.Rack), r.Pattern != nil && unfit(*r.Pattern):
		return "each id, name and pattern must be UTF-8, of at most 32,767 bytes"
	case r.ID == "":
		return "it needs a member id"
	case r.Epoch < Away:
		return fmt.Sprintf("%d is not a member epoch", r.Epoch)
	case r.Epoch != Joining:
		return ""
	case r.RebalanceTimeout < 0:
		return "a member must give its rebalance timeout when it joins"
	case r.Names == nil && r.Pattern == nil:
		return "a member must give its topics or a pattern when it joins"
	case r.Owned == nil || len(r.Owned) > 0:
		return "a member must give an empty list of partitions when it joins"
	}
	return ""
}

func unfit(s string) bool { return len(s) > classic.MaxNameBytes || !utf8.ValidString(s) }

// full reports whether the request leaves nothing unsaid, as a client's does after an error.
func (r Request) full() bool {
	return r.RebalanceTimeout >= 0 && (r.Names != nil || r.Pattern != nil) && r.Owned != nil
}

// disowns reports whether the sender says that it has none of these partitions.
func (r Request) disowns(a Assignment) bool { return r.Owned != nil && !r.Owned.overlaps(a) }
