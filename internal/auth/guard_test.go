package auth

import (
	"bytes"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
)

const password = "correct horse"

var root = Identity{Principal: "User:root"}

func open(t *testing.T, c catalog.Catalog) (*Guard, *bytes.Buffer) {
	var audit bytes.Buffer
	g := check.Must(Open(t.Context(), Config{
		Catalog: c, Enabled: true, SuperUsers: []acl.Principal{root.Principal}, Interval: 5 * time.Millisecond, Audit: slog.New(slog.NewTextHandler(&audit, nil)),
	}))
	t.Cleanup(g.Close)
	return g, &audit
}

func withUser(t *testing.T) (*Guard, *bytes.Buffer) {
	g, audit := open(t, catalogtest.New(t))
	check.OK(t, g.ChangeUser(t.Context(), root, "a", check.Must(FromPassword(password))))
	return g, audit
}

func TestOnlyTheRightPasswordLogsIn(t *testing.T) {
	g, audit := withUser(t)
	for method, login := range map[string]func(name, password string) (Identity, error){
		"plain": func(name, password string) (Identity, error) { return g.Password("PLAIN", "host", name, password) },
		"256":   func(name, password string) (Identity, error) { return converse(g, SHA256, name, password) },
		"512":   func(name, password string) (Identity, error) { return converse(g, SHA512, name, password) },
	} {
		check.Equal(t, method, check.Must(login("a", password)).Principal, "User:a")
		for _, wrong := range [][2]string{{"a", "wrong"}, {password, password}} {
			who, err := login(wrong[0], wrong[1])
			check.Equal(t, "the refusal", err, ErrLogin)
			check.Equal(t, "the identity", who, Anonymous("host"))
		}
	}
	check.Equal(t, "failures recorded", strings.Count(audit.String(), "failed to log in"), 6)
	stored := check.Must(g.config.Catalog.Scan(t.Context(), catalog.Prefix(userPrefix)))[0].Value
	check.Equal(t, "the password is kept or logged", strings.Contains(audit.String()+string(stored), "horse"), false)
}

func TestFailuresShutOutFirstANameAndThenItsHost(t *testing.T) {
	g, _ := withUser(t)
	check.OK(t, g.ChangeUser(t.Context(), root, "b", check.Must(FromPassword(password))))
	for i := range 2 * maxFailuresPerHost {
		_, err := g.Password("PLAIN", "host", "a", "guess")
		check.Equal(t, "shut out", errors.Is(err, ErrTooManyFailures), i >= maxFailuresPerGuess)
	}
	_, err := converse(g, SHA512, "a", password)
	check.Is(t, err, ErrTooManyFailures)
	check.Must(g.Password("PLAIN", "host", "b", password))
	check.Must(g.Password("PLAIN", "another", "a", password))

	for i := range maxFailuresPerHost - maxFailuresPerGuess {
		_, err = g.Token(t.Context(), "Bearer", "host", strconv.Itoa(i))
		check.Equal(t, "a bad token", err, ErrLogin)
	}
	_, err = g.Password("PLAIN", "host", "b", password)
	check.Is(t, err, ErrTooManyFailures)
}

func TestFailuresAreForgotten(t *testing.T) {
	start := time.Unix(1000, 0)
	f := failures{}.plusOne(start).plusOne(start.Add(time.Second))
	check.Equal(t, "in the window", f.reach(2, start.Add(failureWindow-1)), true)
	check.Equal(t, "after it", f.reach(2, start.Add(failureWindow)), false)
	check.Equal(t, "the next window's count", f.plusOne(start.Add(failureWindow)).count, 1)
}

func TestALoginEndsWithItsPassword(t *testing.T) {
	g, _ := withUser(t)
	who := check.Must(g.Password("PLAIN", "host", "a", password))
	check.Equal(t, "before", g.Current(who, time.Now()), true)
	check.OK(t, g.ChangeUser(t.Context(), root, "a", check.Must(FromPassword("another"))))
	check.Equal(t, "after", g.Current(who, time.Now()), false)
	_, err := g.Password("PLAIN", "host", "a", password)
	check.Is(t, err, ErrLogin)
}

func TestRulesReachOtherBrokers(t *testing.T) {
	shared := catalogtest.New(t)
	here, _ := open(t, shared)
	there, audit := open(t, shared)
	who, orders := Identity{Principal: "User:a"}, acl.Resource{Kind: acl.Topic, Name: "orders"}
	for range 3 {
		check.Is(t, there.Require(who, acl.Read, orders), ErrDenied)
	}
	check.Equal(t, "denials recorded", strings.Count(audit.String(), "denied"), 1)
	check.OK(t, there.Require(root, acl.Read, orders))

	check.OK(t, here.AddRules(t.Context(), root, acl.Rule{Resource: orders, Principal: who.Principal, Host: acl.Any, Operation: acl.Read}))
	check.Eventually(t, "it is allowed", func() bool { return there.Allows(who, acl.Read, orders) })
	check.Equal(t, "removed", len(check.Must(here.RemoveRules(t.Context(), root, acl.Filter{Principal: who.Principal}))), 1)
	check.Eventually(t, "it is not", func() bool { return !there.Allows(who, acl.Read, orders) })
}

func TestAnAuditLogHasChangesWithoutAuthentication(t *testing.T) {
	var audit bytes.Buffer
	g := check.Must(Open(t.Context(), Config{Catalog: catalogtest.New(t), Audit: slog.New(slog.NewTextHandler(&audit, nil))}))
	defer g.Close()
	g.Changed(root, "deleted a topic")
	check.Equal(t, "recorded", strings.Contains(audit.String(), "deleted a topic"), true)
}
