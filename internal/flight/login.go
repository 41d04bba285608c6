package flight

import (
	"context"
	"net"
	"runtime/debug"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
)

const doorName = "Flight"

// keeperCredentials has gRPC use the broker's certificates, which can change while it runs.
type keeperCredentials struct {
	credentials.TransportCredentials
	config Config
}

func (k keeperCredentials) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured := k.config.Certs.Secure(socket, k.config.ClientCert, "h2")
	if err := secured.Handshake(); err != nil {
		_ = secured.Close()
		return nil, nil, err
	}
	return secured, credentials.TLSInfo{State: secured.ConnectionState()}, nil
}

func authorization(ctx context.Context) string {
	if headers := metadata.ValueFromIncomingContext(ctx, "authorization"); len(headers) > 0 {
		return headers[0]
	}
	return ""
}

// identify logs a call in. A header beats a certificate.
func (s *service) identify(ctx context.Context) (auth.Identity, error) {
	from, _ := peer.FromContext(ctx)
	host, _, _ := net.SplitHostPort(from.Addr.String())
	if !s.Guard.Enabled() {
		return auth.Anonymous(host), nil
	}
	if header := authorization(ctx); header != "" {
		return s.Guard.Authorization(ctx, doorName, host, header)
	}
	if secured, ok := from.AuthInfo.(credentials.TLSInfo); ok {
		if who, err := s.Certs.Identity(&secured.State, host); err != nil || who.Principal != acl.Anonymous {
			return who, err
		}
	}
	return auth.Anonymous(host), status.Error(codes.Unauthenticated, "this server needs a login: a user and password, a token or a client certificate")
}

// guarded runs every call, for a caller who has logged in.
func (s *service) guarded(ctx context.Context, call func(context.Context) error) (err error) {
	defer s.survive(&err)
	who, err := s.identify(ctx)
	if err == nil {
		err = call(auth.WithIdentity(ctx, who))
	}
	return s.explain(who, err)
}

// survive is deferred. Arrow's readers and writers panic on some batches.
func (s *service) survive(err *error) {
	if fault := recover(); fault != nil {
		s.Logger.Error("a Flight call panicked", "panic", fault, "stack", string(debug.Stack()))
		*err = status.Error(codes.Internal, "the call has failed; the server's log has the reason")
	}
}

func (s *service) unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	err = s.guarded(ctx, func(ctx context.Context) (err error) {
		reply, err = handle(ctx, request)
		return err
	})
	return reply, err
}

func (s *service) stream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	return s.guarded(stream.Context(), func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return handle(server, identifiedStream{stream, ctx})
	})
}

type identifiedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s identifiedStream) Context() context.Context { return s.ctx }

// door adds to Flight SQL the handshake with which drivers begin.
type door struct {
	flight.FlightServer
	service *service
}

// Handshake trades a password for a pass, which the client sends from then on.
func (d door) Handshake(stream flight.FlightService_HandshakeServer) error {
	header := authorization(stream.Context())
	if name, password, basic := auth.ParseBasic(header); basic {
		pass, err := d.service.Guard.NewPass(doorName+" Basic", auth.IdentityOf(stream.Context()).Host, name, password, time.Now())
		if err != nil {
			return err
		}
		header = "Bearer " + pass
	}
	if header == "" {
		return nil
	}
	return stream.SendHeader(metadata.Pairs("authorization", header))
}
