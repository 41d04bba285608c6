package token_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/auth/token"
	"github.com/penstock-io/penstock/internal/auth/token/tokentest"
	"github.com/penstock-io/penstock/internal/check"
)

func TestOnlyGoodTokensPass(t *testing.T) {
	issuer := tokentest.NewIssuer(t)
	v, good := check.Must(token.Open(t.Context(), issuer.Config)), issuer.Sign("a", time.Hour)
	user, _, err := v.Verify(t.Context(), good, time.Now())
	check.OK(t, err)
	check.Equal(t, "user", user, "a")

	bad := map[string]string{
		"expired":        issuer.Sign("a", -time.Second),
		"for nobody":     issuer.Sign("", time.Hour),
		"wrongly signed": tokentest.NewIssuer(t).Sign("a", time.Hour),
		"unsigned":       base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(good, ".")[1] + ".",
	}
	issuer.Config.Audience = "another"
	bad["for another service"] = issuer.Sign("a", time.Hour)
	issuer.Config.Audience, issuer.Config.Issuer = "penstock", "another"
	bad["from another issuer"] = issuer.Sign("a", time.Hour)
	for name, text := range bad {
		_, _, err := v.Verify(t.Context(), text, time.Now())
		check.Equal(t, "a token that is "+name+" is refused", err != nil, true)
	}
}

func TestANewKeyIsFetched(t *testing.T) {
	issuer := tokentest.NewIssuer(t)
	v, old := check.Must(token.Open(t.Context(), issuer.Config)), issuer.Sign("a", time.Hour)
	issuer.Rotate("second")
	_, _, err := v.Verify(t.Context(), issuer.Sign("a", time.Hour), time.Now().Add(time.Minute))
	check.OK(t, err)
	_, _, err = v.Verify(t.Context(), old, time.Now().Add(time.Minute))
	check.Equal(t, "the withdrawn key is refused", err != nil, true)
}
