package quota

import (
	"errors"
	"fmt"
	"net/url"
	"unicode/utf8"
)

const maxNameBytes = 512

// ErrInvalid wraps every refusal to change a quota.
var ErrInvalid = errors.New("invalid quota")

// Scope says what one part of an entity covers.
type Scope int8

// The scopes. Their numbers are stored.
const (
	Shared  Scope = iota // the entity lacks this part, so all names draw on one allowance
	Default              // each name that has no quota of its own gets an allowance
	Named                // one name
)

// Part is an entity's user or its client id.
type Part struct {
	Scope Scope  `json:"scope"`
	Name  string `json:"name,omitempty"` // with Named
}

// Entity is the clients that a quota is set for.
type Entity struct {
	User     Part `json:"user"`
	ClientID Part `json:"clientId"`
}

func (e Entity) check() error {
	if e.User.Scope == Shared && e.ClientID.Scope == Shared {
		return fmt.Errorf("%w: it names neither a user nor a client id", ErrInvalid)
	}
	for _, p := range []Part{e.User, e.ClientID} {
		if (p.Scope == Named) != (p.Name != "") || len(p.Name) > maxNameBytes || !utf8.ValidString(p.Name) {
			return fmt.Errorf("%w: a name must be UTF-8, of 1 to %d bytes, and %.100q is not", ErrInvalid, maxNameBytes, p.Name)
		}
	}
	return nil
}

// filledIn returns the clients that share an allowance with c under this entity's quota.
func (e Entity) filledIn(c Client) Entity {
	if e.User.Scope == Default {
		e.User = Part{Named, c.User}
	}
	if e.ClientID.Scope == Default {
		e.ClientID = Part{Named, c.ID}
	}
	return e
}

func (e Entity) key() string {
	return fmt.Sprintf("%s%d%s/%d%s", entityPrefix, e.User.Scope, url.PathEscape(e.User.Name), e.ClientID.Scope, url.PathEscape(e.ClientID.Name))
}
