package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// A shared access key is Azure Event Hubs' kind of credential, for the user of the same name.
// Signatures can be checked only with the secret itself, so unlike a password it is stored.

const (
	// ConnectionStringUser is the name with which a Kafka client's password is a connection string.
	ConnectionStringUser = "$ConnectionString"

	signatureScheme          = "SharedAccessSignature "
	minKeyBytes, maxKeyBytes = 16, 256
)

var errWrongKey = errors.New("no such key, or the wrong secret")

type accessKey struct {
	Name string `json:"name"`
	// Secrets has the newest first, and perhaps the one before it.
	Secrets []string `json:"secrets"`
}

func digestOf(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

// Keys returns how many secrets each key has, by its name.
func (g *Guard) Keys(ctx context.Context) (map[string]int, error) {
	err := g.Refresh(ctx)
	counts := map[string]int{}
	for name, secrets := range g.state.Load().keys {
		counts[name] = len(secrets)
	}
	return counts, err
}

// SetKey gives a key a secret, or for "" a new one, which it returns. The one before it stays good if it is kept.
func (g *Guard) SetKey(ctx context.Context, by Identity, name, secret string, keepPrevious bool) (string, error) {
	if secret == "" {
		random := make([]byte, sha256.Size)
		rand.Read(random)
		secret = base64.StdEncoding.EncodeToString(random)
	}
	if err := checkName(name); err != nil {
		return "", err
	} else if len(secret) < minKeyBytes || len(secret) > maxKeyBytes || strings.ContainsAny(name+secret, ";& \t\r\n") {
		return "", fmt.Errorf("%w: a key has from %d to %d bytes, and no space, ; or & in it or its name", ErrInvalidUser, minKeyBytes, maxKeyBytes)
	}
	err := g.change(ctx, func(s *state, b *catalog.Batch) error {
		next := accessKey{name, []string{secret}}
		if before := s.keys[name]; keepPrevious && before != nil {
			next.Secrets = append(next.Secrets, before[0])
		}
		b.Put(keyOf(keyPrefix, []byte(name)), codec.Marshal(format, next))
		return nil
	})
	if err == nil {
		g.Changed(by, "set a shared access key", "user", name)
	}
	return secret, err
}

// DeleteKey ends a key, and the logins made with it.
func (g *Guard) DeleteKey(ctx context.Context, by Identity, name string) error {
	err := g.change(ctx, func(s *state, b *catalog.Batch) error {
		if s.keys[name] == nil {
			return fmt.Errorf("%w: there is no key %.100q", ErrNoCredential, name)
		}
		b.Delete(keyOf(keyPrefix, []byte(name)))
		return nil
	})
	if err == nil {
		g.Changed(by, "deleted a shared access key", "user", name)
	}
	return err
}

// byKey logs a client in if one of a key's secrets passes its proof, and there is no other objection.
func (g *Guard) byKey(method, host, name string, proves func(secret string) bool, expires time.Time, objection error) (Identity, error) {
	who, tried := Anonymous(host), g.logins.guessAt(host, name)
	if err := g.logins.admit(tried); err != nil {
		return who, err
	}
	secrets := g.state.Load().keys[name]
	i := slices.IndexFunc(secrets, proves)
	if i < 0 {
		return g.conclude(method, tried, who, errWrongKey)
	}
	if objection != nil { // it is no guess, so one device's old token must not lock out the others
		g.Refused(method, host, name, objection)
		return who, fmt.Errorf("%w: %w", ErrLogin, objection)
	}
	return g.conclude(method, tried, Identity{Principal: acl.User(name), Host: host, Expires: expires, key: digestOf(secrets[i])}, nil)
}

// IsSignature reports whether an Authorization header is for Signature.
func IsSignature(header string) bool {
	return strings.EqualFold(header[:min(len(header), len(signatureScheme))], signatureScheme)
}

// Signature logs in a request for an escaped path by its SharedAccessSignature.
func (g *Guard) Signature(host, header, path string, now time.Time) (Identity, error) {
	fields := pairs(header[min(len(header), len(signatureScheme)):], "&")
	name, _ := url.PathUnescape(fields["skn"]) // what is malformed proves nothing below
	encoded, _ := url.PathUnescape(fields["sig"])
	signature, _ := base64.StdEncoding.DecodeString(encoded)
	seconds, _ := strconv.ParseInt(fields["se"], 10, 56)
	var objection error
	if seconds <= now.Unix() {
		objection = errors.New("the signature has expired")
	} else if !covers(fields["sr"], path) {
		objection = errors.New("the signature's sr does not cover this path")
	}
	return g.byKey("SharedAccessSignature", host, name, func(secret string) bool {
		return hmac.Equal(SHA256.mac([]byte(secret), fields["sr"]+"\n"+fields["se"]), signature)
	}, time.Unix(seconds, 0), objection)
}

// covers reports whether a path begins with the whole segments of a resource's. The resource's
// host is passed over, since a cluster has many names.
func covers(encodedResource, path string) bool {
	resource, err := url.QueryUnescape(encodedResource)
	if _, rest, hasScheme := strings.Cut(resource, "//"); hasScheme && !strings.Contains(strings.TrimSuffix(resource, "//"+rest), "/") {
		resource = rest
	}
	scope, asked := strings.Split(strings.TrimRight(resource, "/"), "/")[1:], strings.Split(path, "/")[1:]
	return err == nil && resource != "" && len(scope) <= len(asked) && slices.EqualFunc(scope, asked[:len(scope)], func(allowed, segment string) bool {
		unescaped, err := url.PathUnescape(segment)
		return allowed == segment || err == nil && allowed == unescaped
	})
}

// ConnectionString logs a Kafka client in by a key, or by a signature for the whole namespace.
func (g *Guard) ConnectionString(host, text string, now time.Time) (Identity, error) {
	fields := pairs(text, ";")
	if signature := fields["sharedaccesssignature"]; signature != "" {
		return g.Signature(host, signature, "", now)
	}
	offered := digestOf(fields["sharedaccesskey"])
	return g.byKey("connection string", host, fields["sharedaccesskeyname"], func(secret string) bool {
		stored := digestOf(secret)
		return hmac.Equal(stored[:], offered[:])
	}, time.Time{}, nil)
}

// pairs reads KEY=VALUE items, and lowers their keys.
func pairs(text, separator string) map[string]string {
	all := map[string]string{}
	for item := range strings.SplitSeq(text, separator) {
		key, value, _ := strings.Cut(strings.TrimSpace(item), "=")
		all[strings.ToLower(key)] = value
	}
	return all
}
