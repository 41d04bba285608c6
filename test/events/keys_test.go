package events

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

const secret = "c2VjcmV0IGJ5dGVzIGluIGJhc2U2NA=="

// startGuarded returns an administrator, and a client with no login.
func startGuarded(t *testing.T, options ...func(*server.Config)) (admin, anyone *servertest.User) {
	t.Parallel()
	password := filepath.Join(t.TempDir(), "password")
	check.OK(t, os.WriteFile(password, []byte("p"), 0o600))
	broker := servertest.Start(t, append(options, func(c *server.Config) { c.Security.Auth, c.Security.AdminPasswordFile = true, password })...)
	return servertest.Use(t, broker, login.Login{User: server.AdminName, Password: "p"}), servertest.Use(t, broker, login.Login{})
}

func rights(user, operation string, topics ...string) (all []wire.ACL) {
	for _, topic := range topics {
		all = append(all, wire.ACL{Principal: "User:" + user, Operation: operation, Kind: "Topic", Name: topic})
	}
	return all
}

// sign takes the resource as it is to be sent.
func sign(key, resource string, life time.Duration) string {
	expiry, mac := time.Now().Add(life).Unix(), hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "%s\n%d", resource, expiry)
	return fmt.Sprintf("SharedAccessSignature sr=%s&sig=%s&se=%d&skn=sensors", resource, url.QueryEscape(base64.StdEncoding.EncodeToString(mac.Sum(nil))), expiry)
}

func withKey(t *testing.T) (admin, anyone *servertest.User) {
	admin, anyone = startGuarded(t)
	for _, topic := range []string{"hub", "hub2", "other"} {
		admin.CreateTopic(topic, 1)
	}
	check.Must(admin.API.SetKey(t.Context(), "sensors", wire.KeySpec{Secret: secret}))
	check.OK(t, admin.API.AddACLs(t.Context(), rights("sensors", "Write", "hub", "hub2")))
	return admin, anyone
}

func TestASignatureCoversWholeSegments(t *testing.T) {
	admin, anyone := withKey(t)
	hub := url.QueryEscape("https://ns.example.com/hub")
	for _, c := range []struct {
		status       int
		path, header string
	}{
		{201, "/hub", sign(secret, hub, time.Hour)},
		{201, "/hub/publishers/a", sign(secret, "https%3a%2f%2fns.example.com%2fhub%2f", time.Hour)},
		{201, "/hub2", sign(secret, "sb://ns.example.com", time.Hour)},
		{201, "/hub/publishers/a", sign(secret, "ns.example.com/hub/publishers/a", time.Hour)},
		{401, "/hub/publishers/ab", sign(secret, "ns.example.com/hub/publishers/a", time.Hour)},
		{401, "/hub/publishers/a%2Fb", sign(secret, "ns.example.com/hub/publishers/a", time.Hour)},
		{401, "/hub", sign(secret, "ns.example.com/hub/publishers/a", time.Hour)},
		{401, "/hub2", sign(secret, hub, time.Hour)},
		{307, "/hub/../hub2", sign(secret, hub, time.Hour)},
		{403, "/other", sign(secret, "sb://ns.example.com/", time.Hour)},
		{401, "/hub", sign(secret, hub, -time.Second)},
		{401, "/hub", sign(string(check.Must(base64.StdEncoding.DecodeString(secret))), hub, time.Hour)},
		{401, "/hub2", strings.Replace(sign(secret, hub, time.Hour), "hub&", "hub2&", 1)},
		{401, "/hub", "SharedAccessSignature "},
	} {
		anyone.Call(c.status, "POST "+c.path+"/messages", "x", "Authorization", c.header)
	}
	newer := check.Must(admin.API.SetKey(t.Context(), "sensors", wire.KeySpec{KeepPrevious: true}))
	anyone.Call(201, "POST /hub/messages", "x", "Authorization", sign(secret, hub, time.Hour))
	check.Must(admin.API.SetKey(t.Context(), "sensors", wire.KeySpec{KeepPrevious: true}))
	anyone.Call(401, "POST /hub/messages", "x", "Authorization", sign(secret, hub, time.Hour))
	anyone.Call(201, "POST /hub/messages", "x", "Authorization", sign(newer, hub, time.Hour))
}

func TestKafkaTakesAConnectionString(t *testing.T) {
	admin, _ := withKey(t)
	const endpoint = "Endpoint=sb://ns.example.com/;"
	connect := func(text string) *kgo.Client {
		c := check.Must(kgo.NewClient(kgo.SeedBrokers(admin.Broker.KafkaAddr()), kgo.RequestRetries(0), kgo.RecordRetries(1),
			kgo.SASL(plain.Auth{User: "$ConnectionString", Pass: endpoint + text}.AsMechanism())))
		t.Cleanup(c.Close)
		return c
	}
	byKey := connect("SharedAccessKeyName=sensors;SharedAccessKey=" + secret + ";EntityPath=hub")
	check.OK(t, byKey.ProduceSync(t.Context(), &kgo.Record{Topic: "hub"}).FirstErr())
	check.Fails(t, byKey.ProduceSync(t.Context(), &kgo.Record{Topic: "other"}).FirstErr(), "AUTHORIZATION")
	check.OK(t, connect("SharedAccessSignature="+sign(secret, "sb://ns.example.com/", time.Hour)).Ping(t.Context()))
	check.Fails(t, connect("SharedAccessSignature="+sign(secret, "sb://ns.example.com/hub", time.Hour)).Ping(t.Context()), "SASL")
	check.Fails(t, connect("SharedAccessKeyName=sensors;SharedAccessKey=wrong").Ping(t.Context()), "SASL")
	check.OK(t, admin.API.DeleteKey(t.Context(), "sensors"))
	check.Equal(t, "a deleted key's connection fails", byKey.Ping(t.Context()) != nil, true)
}
