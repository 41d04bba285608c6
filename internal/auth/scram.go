package auth

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Exchange is one SCRAM login (RFC 5802), with no channel binding. It is written
// here because the libraries refuse the nonce that librdkafka 2.0 sends.
type Exchange struct {
	guard     *Guard
	mechanism Mechanism
	name      string

	who        Identity
	credential Credential
	failure    error // which is kept to the end, so that an unknown user looks like any other

	opening    string // the first message's header, which the second repeats
	nonce      string // the client's and then ours; empty before the first reply
	transcript string // what both sides sign, as far as it is known
}

var scramUnescaper = strings.NewReplacer("=2C", ",", "=3D", "=")

// StartSCRAM begins a login. A protocol that names the user beforehand gives
// that name, and the one in the exchange is then ignored.
func (g *Guard) StartSCRAM(m Mechanism, host, name string) *Exchange {
	return &Exchange{guard: g, mechanism: m, name: name, who: Anonymous(host)}
}

// Step answers the client's next message. Once it is done, who is the client.
func (e *Exchange) Step(message []byte) (reply []byte, who Identity, done bool, _ error) {
	answer, nobody, last := e.challenge, Anonymous(e.who.Host), e.nonce != ""
	if last {
		answer = e.verify
	}
	text, failure := answer(string(message))
	guess := e.guard.logins.guessAt(e.who.Host, e.name)
	if err := e.guard.logins.admit(guess); err != nil {
		return nil, nobody, false, err
	}
	if failure == nil && !last {
		return []byte(text), nobody, false, nil
	}
	e.failure = cmp.Or(e.failure, failure)
	who, err := e.guard.conclude(string(e.mechanism), guess, e.who, e.failure)
	if err != nil {
		return nil, nobody, false, err
	}
	return []byte(text), who, true, nil
}

// challenge answers "n,[a=NAME],n=NAME,r=NONCE", and ignores any extensions after that.
func (e *Exchange) challenge(message string) (string, error) {
	fields := strings.SplitN(message, ",", 5)
	if len(fields) < 4 || fields[0] != "n" && fields[0] != "y" {
		return "", ErrMalformedLogin
	}
	name, named := strings.CutPrefix(fields[2], "n=")
	nonce, hasNonce := strings.CutPrefix(fields[3], "r=")
	if !named || !hasNonce || nonce == "" {
		return "", ErrMalformedLogin
	}
	e.name = cmp.Or(e.name, scramUnescaper.Replace(name))
	e.who, e.credential, e.failure = e.guard.claim(e.who.Host, e.name, e.mechanism)
	if actAs := fields[1]; actAs != "" && scramUnescaper.Replace(actAs) != "a="+e.name {
		return "", ErrActsAsAnother
	}
	e.opening, e.nonce = fields[0]+","+fields[1]+",", nonce+rand.Text()
	reply := fmt.Sprintf("r=%s,s=%s,i=%d", e.nonce, base64.StdEncoding.EncodeToString(e.credential.Salt), e.credential.Iterations)
	e.transcript = message[len(e.opening):] + "," + reply
	return reply, nil
}

// verify answers "c=OPENING,r=NONCE,p=PROOF".
func (e *Exchange) verify(message string) (string, error) {
	signed, encoded, _ := strings.Cut(message, ",p=")
	rest, repeatsOpening := strings.CutPrefix(signed, "c="+base64.StdEncoding.EncodeToString([]byte(e.opening))+",r=")
	nonce, _, _ := strings.Cut(rest, ",")
	proof, err := base64.StdEncoding.DecodeString(encoded)
	// Old librdkafka puts its own nonce in front once more, and Kafka allows that too.
	if !repeatsOpening || !strings.HasSuffix(nonce, e.nonce) || err != nil || len(proof) != len(e.credential.StoredKey) {
		return "", ErrMalformedLogin
	}
	transcript := e.transcript + "," + signed
	subtle.XORBytes(proof, proof, e.mechanism.mac(e.credential.StoredKey, transcript))
	if !hmac.Equal(e.mechanism.sum(proof), e.credential.StoredKey) {
		return "", errWrongPassword
	}
	if !e.guard.Current(e.who, time.Now()) {
		return "", errors.New("the password changed during the login")
	}
	return "v=" + base64.StdEncoding.EncodeToString(e.mechanism.mac(e.credential.ServerKey, transcript)), nil
}
