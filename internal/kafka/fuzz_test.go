package kafka

import (
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/check"
)

// FuzzFrames sends any bytes to a broker that is open, and to one that wants a login.
// Neither may panic, nor stop serving others.
func FuzzFrames(f *testing.F) {
	frame := func(req kmsg.Request) []byte { return kmsg.NewRequestFormatter().AppendRequest(nil, req, 1) }
	served := servedAPIs()
	for _, c := range accessCases() {
		f.Add(frame(c.request))
		c.request.SetVersion(served[c.request.Key()].maxVersion)
		f.Add(frame(c.request))
	}
	for mechanism, message := range map[string][]byte{
		plain: plainMessage("ann", "guess"), oauthBearer: bearerMessage("a.b.c"), string(auth.SHA256): []byte("n,,n=root,r=nonce"),
	} {
		f.Add(append(frame(&kmsg.SASLHandshakeRequest{Mechanism: mechanism}), framed(message)...))
		f.Add(append(frame(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism}), frame(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: message})...))
	}

	open, guarded := startGuarded(quiet{f}, auth.Config{}, panicOnBugs), startGuardedBroker(quiet{f}, panicOnBugs)
	open.Env.Topic(someTopic, 1)
	f.Fuzz(func(t *testing.T, frames []byte) {
		for _, addr := range []string{open.Addr, guarded.Addr} {
			sendAndDrain(addr, frames)
			bystander := &rawConn{Conn: check.Must(net.Dial("tcp", addr))}
			hasCode(t, "the next client", call[*kmsg.ApiVersionsResponse](bystander, &kmsg.ApiVersionsRequest{}).ErrorCode, nil)
			bystander.Close()
		}
	})
}

// sendAndDrain gives up on the replies after a moment, since a Fetch or a JoinGroup may rightly wait.
func sendAndDrain(addr string, frames []byte) {
	socket := check.Must(net.Dial("tcp", addr)).(*net.TCPConn)
	defer socket.Close()
	_ = socket.SetDeadline(time.Now().Add(200 * time.Millisecond))
	_, _ = socket.Write(frames) // the broker may have hung up
	_ = socket.CloseWrite()
	_, _ = io.Copy(io.Discard, socket)
}

// quiet drops the broker's log, which a fuzz test may not write to while its target runs.
type quiet struct{ testing.TB }

func (quiet) Output() io.Writer { return io.Discard }

// panicOnBugs ends the process on a panic that the broker would survive, so that the fuzzer keeps the input.
func panicOnBugs(c *Config) {
	c.Logger = slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "panic" {
			panic(a.Value.Any())
		}
		return a
	}}))
}
