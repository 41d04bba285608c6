package auth

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// Mechanism is a SCRAM mechanism, by its name in SASL.
type Mechanism string

// The mechanisms.
const (
	SHA256 Mechanism = "SCRAM-SHA-256"
	SHA512 Mechanism = "SCRAM-SHA-512"
)

// Mechanisms lists them.
var Mechanisms = []Mechanism{SHA256, SHA512}

func (m Mechanism) newHash() hash.Hash {
	if m == SHA512 {
		return sha512.New()
	}
	return sha256.New()
}

func (m Mechanism) sum(data []byte) []byte {
	h := m.newHash()
	h.Write(data)
	return h.Sum(nil)
}

func (m Mechanism) mac(key []byte, text string) []byte {
	h := hmac.New(m.newHash, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

// The bounds on a credential's iterations are Kafka's, and its clients hold brokers to the lower one.
const (
	MinIterations = 4096
	MaxIterations = 16384

	maxUserNameBytes = 1024
	saltBytes        = 26 // of base32
)

// The refusals of a change to a user.
var (
	ErrInvalidUser  = errors.New("invalid user")
	ErrNoCredential = errors.New("no such user or credential")
)

// Credential is what SCRAM keeps of a password (RFC 5802).
type Credential struct {
	Salt       []byte `json:"salt"`
	Iterations int    `json:"iterations"`
	StoredKey  []byte `json:"storedKey"`
	ServerKey  []byte `json:"serverKey"`
}

// Salted makes a credential from a password that its client has already salted.
func (m Mechanism) Salted(saltedPassword, salt []byte, iterations int) Credential {
	return Credential{salt, iterations, m.sum(m.clientKey(saltedPassword)), m.mac(saltedPassword, "Server Key")}
}

func (m Mechanism) derive(password string, salt []byte, iterations int) (Credential, error) {
	salted, err := m.salt(password, salt, iterations)
	return m.Salted(salted, salt, iterations), err
}

func (m Mechanism) salt(password string, salt []byte, iterations int) ([]byte, error) {
	return pbkdf2.Key(m.newHash, password, salt, iterations, m.newHash().Size())
}

func (m Mechanism) clientKey(saltedPassword []byte) []byte {
	return m.mac(saltedPassword, "Client Key")
}

// Credentials are a user's, by mechanism. In a change, nil removes one.
type Credentials map[Mechanism]*Credential

// FromPassword returns a credential for each mechanism.
func FromPassword(password string) (Credentials, error) {
	if password == "" {
		return nil, fmt.Errorf("%w: the password is empty", ErrInvalidUser)
	}
	all := Credentials{}
	for _, m := range Mechanisms {
		c, err := m.derive(password, []byte(rand.Text()[:saltBytes]), MinIterations)
		if err != nil {
			return nil, err
		}
		all[m] = &c
	}
	return all, nil
}

// User is someone who logs in with a password.
type User struct {
	Name        string      `json:"name"`
	Credentials Credentials `json:"credentials"`
}

// mechanism returns the one by which a password that was sent is checked.
func (u User) mechanism() Mechanism {
	if u.Credentials[SHA256] == nil && u.Credentials[SHA512] != nil {
		return SHA512
	}
	return SHA256
}

func (u User) has(storedKey string) bool {
	for _, c := range u.Credentials {
		if string(c.StoredKey) == storedKey {
			return true
		}
	}
	return false
}

// Users returns them in order of their names. Their credentials are shared, and must not be changed.
func (g *Guard) Users(ctx context.Context) ([]User, error) {
	err := g.Refresh(ctx)
	return slices.SortedFunc(maps.Values(g.state.Load().users), func(a, b User) int { return strings.Compare(a.Name, b.Name) }), err
}

func checkName(name string) error {
	if p := acl.User(name); name == "" || len(name) > maxUserNameBytes || !utf8.ValidString(name) || p == acl.Anonymous || p == acl.Everyone {
		return fmt.Errorf("%w: %.100q cannot be a user's name", ErrInvalidUser, name)
	}
	return nil
}

// ChangeUser sets and removes a user's credentials, all or none. A user with
// none left is gone. The door has checked that by may.
func (g *Guard) ChangeUser(ctx context.Context, by Identity, name string, changes Credentials) error {
	if err := checkName(name); err != nil {
		return err
	}
	err := g.change(ctx, func(s *state, b *catalog.Batch) error {
		next := User{name, Credentials{}}
		maps.Copy(next.Credentials, s.users[name].Credentials)
		for m, c := range changes {
			switch {
			case c == nil && next.Credentials[m] == nil:
				return fmt.Errorf("%w: %s has none for %s", ErrNoCredential, name, m)
			case c == nil:
				delete(next.Credentials, m)
			case c.Iterations < MinIterations || c.Iterations > MaxIterations || len(c.Salt) == 0:
				return fmt.Errorf("%w: a credential needs a salt, and from %d to %d iterations", ErrInvalidUser, MinIterations, MaxIterations)
			default:
				next.Credentials[m] = c
			}
		}
		if key := keyOf(userPrefix, []byte(name)); len(next.Credentials) == 0 {
			b.Delete(key)
		} else {
			b.Put(key, codec.Marshal(format, next))
		}
		return nil
	})
	if err == nil {
		g.Changed(by, "changed a user's credentials", "user", name, "remaining", len(g.state.Load().users[name].Credentials))
	}
	return err
}
