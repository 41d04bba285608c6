package login

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

const (
	dialTimeout   = 30 * time.Second
	maxReplyBytes = 1 << 20
)

// DialKafka returns a bare connection to a broker that has been logged in. It does not log in again.
func (l Login) DialKafka(ctx context.Context, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if l.TLS != nil {
		dial = (&tls.Dialer{Config: l.TLS}).DialContext
	}
	conn, err := dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	mechanisms := l.mechanisms()
	if mechanisms == nil {
		return conn, nil
	}
	offered, err := authenticate(ctx, conn, addr, mechanisms[0])
	if err == nil {
		return conn, nil
	}
	conn.Close()
	if len(mechanisms) > 1 && slices.Contains(offered, mechanisms[1].Name()) {
		l.Mechanism = SHA512
		return l.DialKafka(ctx, addr)
	}
	return nil, fmt.Errorf("log in to %s: %w", addr, err)
}

// authenticate returns the mechanisms that the broker offers, if it refuses this one.
func authenticate(ctx context.Context, conn net.Conn, addr string, m sasl.Mechanism) (offered []string, _ error) {
	handshake := &kmsg.SASLHandshakeResponse{Version: 1}
	if err := exchange(conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: m.Name()}, handshake); err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(handshake.ErrorCode); err != nil {
		return handshake.SupportedMechanisms, err
	}
	session, message, err := m.Authenticate(ctx, addr)
	for done := false; err == nil && !done; {
		reply := new(kmsg.SASLAuthenticateResponse)
		if err = exchange(conn, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}, reply); err == nil {
			err = kerr.ErrorForCode(reply.ErrorCode)
		}
		if err == nil {
			done, message, err = session.Challenge(reply.SASLAuthBytes)
		}
	}
	return nil, err
}

// exchange sends a request of a version that is not flexible, and reads its reply.
func exchange(conn net.Conn, req kmsg.Request, resp kmsg.Response) error {
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("penstock")).AppendRequest(nil, req, 0)); err != nil {
		return err
	}
	var sizeAndID [8]byte
	if _, err := io.ReadFull(conn, sizeAndID[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(sizeAndID[:])) - 4
	if size < 0 || size > maxReplyBytes {
		return fmt.Errorf("its reply has %d bytes", size)
	}
	reply := make([]byte, size)
	if _, err := io.ReadFull(conn, reply); err != nil {
		return err
	}
	return resp.ReadFrom(reply)
}
