package auth

import (
	"errors"
	"strings"
	"testing"

	"github.com/xdg-go/scram"

	"github.com/penstock-io/penstock/internal/check"
)

func scramClient(m Mechanism, name, password, actAs string) *scram.ClientConversation {
	return check.Must(scram.HashGeneratorFcn(m.newHash).NewClient(name, password, actAs)).NewConversation()
}

// converse panics unless a broker that lets the client in also proves itself.
func converse(g *Guard, m Mechanism, name, password string) (Identity, error) {
	client, server := scramClient(m, name, password, ""), g.StartSCRAM(m, "host", "")
	for message := check.Must(client.Step("")); ; {
		reply, who, done, err := server.Step([]byte(message))
		if err != nil {
			return who, err
		}
		if message = check.Must(client.Step(string(reply))); done {
			return who, nil
		}
	}
}

// answered returns an exchange, and the message with which its client would end it.
func answered(g *Guard, client *scram.ClientConversation) (_ *Exchange, last string) {
	server := g.StartSCRAM(SHA256, "host", "")
	reply, _, _, err := server.Step([]byte(check.Must(client.Step(""))))
	return server, check.Must(client.Step(string(check.Must(reply, err))))
}

func failureOf(e *Exchange, message string) error {
	_, _, _, err := e.Step([]byte(message))
	return err
}

func TestANameMayHoldTheProtocolsPunctuation(t *testing.T) {
	g, _ := withUser(t)
	const name = "CN=a,OU=2C"
	check.OK(t, g.ChangeUser(t.Context(), root, name, check.Must(FromPassword(password))))
	check.Equal(t, "name", check.Must(converse(g, SHA256, name, password)).Principal.Name(), name)
}

func TestAProofIsGoodOnlyInItsOwnExchange(t *testing.T) {
	g, _ := withUser(t)
	first, proof := answered(g, scramClient(SHA256, "a", password, "a"))
	second, _ := answered(g, scramClient(SHA256, "a", password, "a"))
	check.Is(t, failureOf(second, proof), ErrLogin)
	check.OK(t, failureOf(first, proof))

	late, proof := answered(g, scramClient(SHA256, "a", password, ""))
	check.OK(t, g.ChangeUser(t.Context(), root, "a", check.Must(FromPassword("another"))))
	check.Is(t, failureOf(late, proof), ErrLogin)
}

func TestBadOpeningsAreRefused(t *testing.T) {
	g, _ := withUser(t)
	for _, message := range []string{"", "n,,n=a", "n,,n=a,r=", "p=tls-unique,,n=a,r=x", "n,,m=must,n=a,r=x", "n,a=root,n=a,r=x"} {
		check.Equal(t, message, errors.Is(failureOf(g.StartSCRAM(SHA256, "host", ""), message), ErrLogin), true)
	}
}

func TestAnUnknownUserGetsAChallengeLikeAnyOther(t *testing.T) {
	g, _ := withUser(t)
	salt := func(name string) string {
		reply, _, _, err := g.StartSCRAM(SHA256, "host", "").Step([]byte("n,,n=" + name + ",r=x"))
		_, rest, _ := strings.Cut(string(check.Must(reply, err)), ",")
		return rest
	}
	check.Equal(t, "asked again", salt("nobody"), salt("nobody"))
	check.Equal(t, "length", len(salt("nobody")), len(salt("a")))
}
