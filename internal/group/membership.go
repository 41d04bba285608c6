package group

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// Join waits until the member is part of a generation. The group keeps the
// request's slices. With classic.ErrMemberIDRequired the result holds that id.
func (c *Coordinator) Join(ctx context.Context, id string, req classic.JoinRequest) (classic.JoinResult, error) {
	if id == "" { // Kafka says this first, whatever else is wrong
		return classic.JoinResult{}, ErrInvalidID
	}
	if err := req.Validate(c.config.SessionLimits); err != nil {
		return classic.JoinResult{}, err
	}
	req.Nonce = newUUID()
	absent := refuse
	if req.ID == "" {
		absent = create
	}
	var reply classic.Reply
	err := c.asMember(id, absent, func(g *liveGroup) (err error) {
		reply, err = g.ask(ctx, func(now time.Time, ticket classic.Ticket, r *rules) {
			if r.consumer.Idle() {
				r.classic.Join(now, ticket, req)
				r.noteType()
			} else {
				r.classic.Refuse(ticket, ErrConsumerMembers)
			}
		})
		return err
	})
	if errors.Is(err, ErrConsumerMembers) { // the reply has no room to say why
		c.config.Logger.Warn("a client cannot join its group", "group", id, "client", req.ClientID, "host", req.ClientHost, "error", err)
	}
	return reply.Join, err
}

// Sync waits for the member's assignment. The group keeps the request's slices.
func (c *Coordinator) Sync(ctx context.Context, id string, req classic.SyncRequest) (classic.SyncResult, error) {
	var reply classic.Reply
	err := c.asMember(id, refuse, func(g *liveGroup) (err error) {
		reply, err = g.ask(ctx, func(now time.Time, ticket classic.Ticket, r *rules) {
			r.classic.Sync(now, ticket, req)
		})
		return err
	})
	return reply.Sync, err
}

// Heartbeat extends a member's session. It writes nothing.
func (c *Coordinator) Heartbeat(id string, who classic.Identity, generation classic.Generation) error {
	return c.asMember(id, refuse, func(g *liveGroup) error {
		return g.inMemory(func(now time.Time, r *rules) error {
			return r.classic.Heartbeat(now, who, generation)
		})
	})
}

// Leave removes members. Unless it fails as a whole, it returns an error or nil for each.
func (c *Coordinator) Leave(id string, leaving []classic.Identity) (errs []error, err error) {
	err = c.asMember(id, refuse, func(g *liveGroup) error {
		return g.change(func(now time.Time, r *rules) { errs = r.leave(now, leaving) })
	})
	if errors.Is(err, classic.ErrUnknownMember) {
		return slices.Repeat([]error{err}, len(leaving)), nil
	}
	return errs, err
}

// asMember is with for the requests of members. Only they need a group to have
// a name: old clients commit offsets to the group "".
func (c *Coordinator) asMember(id string, absent ifAbsent, use func(*liveGroup) error) error {
	if id == "" {
		return ErrInvalidID
	}
	err := c.with(id, absent, use)
	if errors.Is(err, ErrNotFound) {
		return classic.ErrUnknownMember
	}
	return err
}

// newUUID returns 128 random bits in the form that tools expect at the end of a member id.
func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
