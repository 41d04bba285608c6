package auth

import (
	"cmp"
	"errors"

	"github.com/xdg-go/scram"
)

// Exchange is one SCRAM login.
type Exchange struct {
	guard        *Guard
	mechanism    Mechanism
	conversation *scram.ServerConversation
	who          Identity
	failure      error
}

// StartSCRAM begins a login. A protocol that names the user beforehand gives
// that name, and the one in the exchange is then ignored.
func (g *Guard) StartSCRAM(m Mechanism, host, name string) *Exchange {
	e := &Exchange{guard: g, mechanism: m, who: Anonymous(host)}
	server, _ := scram.HashGeneratorFcn(m.newHash).NewServer(func(sent string) (scram.StoredCredentials, error) { // it never fails
		var c Credential
		e.who, c, e.failure = g.claim(host, cmp.Or(name, sent), m)
		return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(c.Salt), Iters: c.Iterations}, StoredKey: c.StoredKey, ServerKey: c.ServerKey}, nil
	})
	e.conversation = server.NewConversation()
	return e
}

// Step answers the client's next message. Once it is done, who is the client.
func (e *Exchange) Step(message []byte) (reply []byte, who Identity, done bool, _ error) {
	nobody := Anonymous(e.who.Host)
	if err := e.guard.Admit(e.who.Host); err != nil {
		return nil, nobody, false, err
	}
	text, err := e.conversation.Step(string(message))
	switch authz := e.conversation.AuthzID(); {
	case err != nil:
		// The library's own text may quote the message.
		e.failure = cmp.Or(e.failure, errors.New("wrong password, or a malformed message"))
	case !e.conversation.Done():
		return []byte(text), nobody, false, nil
	case authz != "" && authz != e.who.Principal.Name():
		e.failure = cmp.Or(e.failure, errors.New("it asked to act as another user"))
	}
	if who, err = e.guard.Conclude(string(e.mechanism), e.who, e.failure); err != nil {
		return nil, nobody, false, err
	}
	return []byte(text), who, true, nil
}
