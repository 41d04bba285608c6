package clients

import (
	"context"
	"crypto/tls"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/auth/certs/certstest"
	"github.com/penstock-io/penstock/internal/auth/token/tokentest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/testtool"
)

// The user may use the topics that begin with its name, however it logs in.
const user, password, forbiddenTopic = "ann", "her password", "payroll"

// securedBroker serves TLS, and takes passwords, tokens and certificates.
type securedBroker struct {
	*broker
	site    *certstest.Site
	issuer  *tokentest.Issuer
	revoked certs.Pair
}

func startSecuredBroker(t *testing.T) *securedBroker {
	b := &securedBroker{site: certstest.New(t), issuer: tokentest.NewIssuer(t)}
	b.revoked = b.site.User(user)
	b.site.SetRevoked(b.revoked)
	b.broker = &broker{addr: servertest.Start(t, func(c *server.Config) {
		s := &c.Security
		s.Auth, s.SuperUsers, s.Tokens = true, []string{"root"}, b.issuer.Config
		s.TLS, s.ClientCert, s.Principal = b.site.Files, certs.Optional, certs.CommonName
	}).KafkaAddr()}
	b.admin = kadm.NewClient(b.client(t, kgo.DialTLSConfig(b.site.TLS(b.site.User("root")))))

	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		credential := kadm.UpsertSCRAM{User: user, Password: password, Mechanism: mechanism, Iterations: 4096}
		check.OK(t, check.Must(b.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{credential})).Error())
	}
	rules := kadm.NewACLs().Allow("User:"+user).AllowHosts("*").Topics(user).ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead, kadm.OpWrite)
	check.Must(b.admin.CreateACLs(t.Context(), rules))
	b.createTopic(t, forbiddenTopic, 1)
	return b
}

// credentials is one way to log in.
type credentials struct {
	mechanism login.Mechanism
	password  string
	token     string
	cert      []certs.Pair // none or one
}

func (b *securedBroker) goodCredentials() map[string]credentials {
	return map[string]credentials{
		"plain":       {mechanism: login.Plain, password: password},
		"sha256":      {mechanism: login.SHA256, password: password},
		"sha512":      {mechanism: login.SHA512, password: password},
		"token":       {token: b.issuer.Sign(user, time.Hour)},
		"certificate": {cert: []certs.Pair{b.site.User(user)}},
	}
}

func (b *securedBroker) badCredentials(t *testing.T) map[string]credentials {
	return map[string]credentials{
		"no certificate":         {},
		"an expired certificate": {cert: []certs.Pair{check.Must(b.site.Client(user, -time.Minute))}},
		"a revoked certificate":  {cert: []certs.Pair{b.revoked}},
		"a foreign certificate":  {cert: []certs.Pair{certstest.New(t).User(user)}},
		"an expired token":       {token: b.issuer.Sign(user, -time.Hour)},
		"a wrongly signed token": {token: tokentest.NewIssuer(t).Sign(user, time.Hour)},
		"a wrong PLAIN password": {mechanism: login.Plain, password: "a guess"},
		"a wrong SCRAM password": {mechanism: login.SHA512, password: "a guess"},
	}
}

func (b *securedBroker) franz(t *testing.T, c credentials, options ...kgo.Opt) *kgo.Client {
	l := login.Login{TLS: b.site.TLS(c.cert...), Mechanism: c.mechanism, Password: c.password}
	switch {
	case c.password != "":
		l.User = user
	case c.token != "":
		l.Token = func() (string, error) { return c.token, nil }
	case c.cert != nil: // Go would otherwise hold back one that the broker's authority did not sign
		l.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &l.TLS.Certificates[0], nil }
	}
	return b.client(t, append(l.KafkaOptions(), options...)...)
}

// kcatArgs is not for tokens: kcat can only make unsigned ones.
func (b *securedBroker) kcatArgs(c credentials, args ...string) []string {
	settings := []string{"security.protocol=ssl", "ssl.ca.location=" + b.site.Files.ClientCA}
	if c.password != "" {
		settings = append(settings, "security.protocol=sasl_ssl", "sasl.mechanism="+strings.ToUpper(string(c.mechanism)), "sasl.username="+user, "sasl.password="+c.password)
	}
	for _, shown := range c.cert {
		settings = append(settings, "ssl.certificate.location="+b.site.Write("kcat.pem", shown.Cert), "ssl.key.location="+b.site.Write("kcat.key", shown.Key))
	}
	for _, setting := range settings {
		args = append(args, "-X", setting)
	}
	return args
}

func TestFranzLogsIn(t *testing.T) {
	b := startSecuredBroker(t)
	for name, c := range b.goodCredentials() {
		topic := user + "-" + name
		b.createTopic(t, topic, 1)
		client := b.franz(t, c, kgo.ConsumeTopics(topic))
		check.OK(t, client.ProduceSync(patiently(t), &kgo.Record{Topic: topic, Value: []byte(name)}).FirstErr())
		check.Equal(t, "the message", string(client.PollFetches(patiently(t)).Records()[0].Value), name)
		check.Is(t, client.ProduceSync(patiently(t), &kgo.Record{Topic: forbiddenTopic}).FirstErr(), kerr.TopicAuthorizationFailed)
	}
}

func TestFranzIsRefused(t *testing.T) {
	b := startSecuredBroker(t)
	for name, c := range b.badCredentials(t) {
		if err := b.franz(t, c).Ping(patiently(t)); err == nil || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with %s: got %v; want a refusal", name, err)
		}
	}
}

func TestKcatLogsIn(t *testing.T) {
	b := startSecuredBroker(t)
	for name, c := range b.goodCredentials() {
		if topic := user + "-" + name; c.token == "" {
			b.createTopic(t, topic, 1)
			runKcat(t, b.broker, name, b.kcatArgs(c, "-P", "-t", topic)...)
			check.Equal(t, "the message", runKcat(t, b.broker, "", b.kcatArgs(c, "-C", "-t", topic, "-c", "1")...), name+"\n")
			listed := runKcat(t, b.broker, "", b.kcatArgs(c, "-L")...)
			check.Equal(t, "its own topic alone is listed", strings.Contains(listed, topic) && !strings.Contains(listed, forbiddenTopic), true)
		}
	}
}

func TestKcatIsRefused(t *testing.T) {
	b, program := startSecuredBroker(t), testtool.Require(t, "kcat")
	refuses := func(name string, args []string) {
		said, err := exec.CommandContext(patiently(t), program, append(args, "-b", b.addr, "-L", "-m", "1")...).CombinedOutput()
		if err == nil || !strings.Contains(string(said), "Failed to acquire metadata") {
			t.Errorf("with %s: got %v; want a refusal\n%s", name, err, said)
		}
	}
	for name, c := range b.badCredentials(t) {
		if c.token == "" {
			refuses(name, b.kcatArgs(c))
		}
	}
	refuses("an unsigned token", append(b.kcatArgs(credentials{}), "-X", "security.protocol=sasl_ssl", "-X", "sasl.mechanism=OAUTHBEARER",
		"-X", "enable.sasl.oauthbearer.unsecure.jwt=true", "-X", "sasl.oauthbearer.config=principal=root"))
}

func TestLibrdkafkaLogsInWithAToken(t *testing.T) {
	const script = `
import sys, time, confluent_kafka
address, authority, token, topic = sys.argv[1:]
producer = confluent_kafka.Producer({
    "bootstrap.servers": address, "security.protocol": "sasl_ssl", "ssl.ca.location": authority,
    "sasl.mechanism": "OAUTHBEARER", "oauth_cb": lambda _: (token, time.time() + 3600)})
producer.produce(topic, b"v", on_delivery=lambda error, message: print(error or message.offset()))
producer.flush()
`
	python, b := testtool.Python(t, "confluent_kafka"), startSecuredBroker(t)
	b.createTopic(t, user, 1)
	cmd := exec.CommandContext(patiently(t), python, "-c", script, b.addr, b.site.Files.ClientCA, b.issuer.Sign(user, time.Hour), user)
	cmd.Stderr = t.Output()
	check.Equal(t, "the offset", string(check.Must(cmd.Output())), "0\n")
}
